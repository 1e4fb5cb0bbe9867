"""The package, installed in each way that a user might, and used away from the checkout."""

import json
import re
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

AN_OP_AND_ITS_GRADIENT = """
import json
import numpy as np
import opgraft as og

cubes = og.op("op cubes(x[N]) -> y[] { y = sum(x[i] ** 3 for i < N) }")
x = np.array([1.0, 2.0, 3.0])
print(json.dumps([og.__file__, cubes(x).item(), cubes.grad(x)["x"].tolist()]))
"""

A_KERNEL_FOR_A_GPU = """
import opgraft as og

print(og.ops.scale.plan("f32[4096]", "f32[1]").explain("sm_90"))
print(open("/proc/self/maps").read())
"""

TYPES_IN_USE = """
from typing_extensions import assert_type
import opgraft as og

assert_type(og.op(""), og.Op)
assert_type(og.ops.scale.vjp(["x"]).inputs, tuple[str, ...])
assert_type(og.ops.scale.plan().explain("cpu"), str)
og.options(device="tpu")  # type: ignore[arg-type]
"""


@pytest.fixture
def git_url(environment):
    """A repository that holds the checkout as it is now, committed or not."""
    repository = environment.folder / "repository"
    environment.run("git", "init", repository)
    git = ["git", "--git-dir", repository / ".git", "--work-tree", ROOT]
    environment.run(*git, "add", "--all")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    environment.run(*git, *author, "commit", "--no-gpg-sign", "--message", "All")
    return f"git+{repository.as_uri()}"


def test_pygments_finds_the_lexer(environment, wheel):
    environment.install(wheel)
    environment.install("pygments")
    script = "from pygments.lexers import *; print(get_lexer_for_filename('a.og').name)"
    assert environment.run_python(script).strip() == "opgraft"


@pytest.mark.parametrize("origin", ["git_url", "sdist", "wheel"])
def test_it_runs_an_op_and_its_gradient(environment, origin, request):
    environment.install(request.getfixturevalue(origin))
    path, value, gradient = json.loads(environment.run_python(AN_OP_AND_ITS_GRADIENT))
    assert Path(path).is_relative_to(environment.folder)
    assert (value, gradient) == (36, [3, 12, 27])


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["git_url", "wheel"])
def test_it_trains_the_readmes_example(environment, origin, request):
    environment.install(request.getfixturevalue(origin))
    example = re.search(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text())[1]
    # PyTorch is borrowed from the tests' environment, which has no opgraft.
    borrowing = f"import sys; sys.path.append({sysconfig.get_path('purelib')!r})\n"
    assert environment.run_python(borrowing + example) == "[1.5, -3.25]\n"


@pytest.mark.slow
@pytest.mark.parametrize("major", [12, 13])
def test_an_extra_brings_all_that_a_gpu_kernel_needs(environment, wheel, major):
    environment.install(f"{wheel}[cuda{major}]")
    output = environment.run_python(A_KERNEL_FOR_A_GPU)
    assert re.search(r"[1-9]\d* registers", output)
    # A toolkit must not have stood in for either half of NVRTC.
    libraries = {Path(path) for path in re.findall(r"/.*libnvrtc.*", output)}
    assert {path.name.split(".")[0] for path in libraries} == {"libnvrtc", "libnvrtc-builtins"}
    for path in libraries:
        assert path.is_relative_to(environment.folder)
        assert f".so.{major}" in path.name


@pytest.mark.slow
def test_a_users_type_checker_sees_the_types(environment, wheel):
    environment.install(wheel)
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", environment.python]
    assert "Success" in environment.run(*mypy, "-c", TYPES_IN_USE)
