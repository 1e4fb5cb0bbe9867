"""Programs outside the project, in three languages, on the installed library."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
POOLED = "y = 4.5 6.5 8.5 16.5 18.5 20.5 28.5 30.5 32.5\n"


def test_a_cmake_project(run, c_examples):
    assert run(c_examples / "roi_align") == POOLED


def test_pkg_config(run, library, tmp_path):
    search = {"PKG_CONFIG_PATH": library.parent / "pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "opgraft >= 0.1", **search).split()
    program = tmp_path / "roi_align"
    run("cc", "-std=c99", "-pedantic", ROOT / "examples/c/roi_align.c", *flags, "-o", program)
    assert run(program, LD_LIBRARY_PATH=library.parent) == POOLED
    assert "[libopgraft.so.1]" in run("readelf", "--dynamic", program)


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
def test_the_cuda_runtimes_memory_and_stream(run, c_examples):
    assert run(c_examples / "roi_align_cuda") == POOLED


def test_ctypes(run, library):
    printed = run(sys.executable, "-I", ROOT / "examples/with_ctypes.py", library)
    assert printed == (
        "y = [0.64, 3.84, 19.2, 22.4, 25.6]\nd_x, d_a = [3.2, 3.2, 3.2, 3.2, 3.2] [22.4]\n"
    )


PYTHON = """
import sys, numpy as np, opgraft as og
x = np.float32([[0, 0], [3, 4], [3, 0]])
outputs, pull = og.load(sys.argv[1]).pullback(x, [[0, 1], [1, 2]], rest=2)
for name, values in zip(("length", "energy", "d_x"), (*outputs, pull([0, 0], 1)["x"])):
    print(name, "=", *values.ravel())
"""
JULIA = """
using Opgraft
outputs, pull = Opgraft.pullback(Opgraft.load(ARGS[1]), Float32[0 0; 3 4; 3 0], [0 1; 1 2]; rest=2)
for (name, values) in zip(("length", "energy", "d_x"), (outputs..., pull([0, 0], 1).x'))
    println(name, " = ", join(values, " "))
end
"""
SPRINGS = ROOT / "examples/springs.og"


def check_springs(printed):
    # Springs of 5 and 4, stretched by 3 and 2, along (3, 4) / 5 and (0, 1).
    expected = {"length": [5, 4], "energy": [6.5], "d_x": [-1.8, -2.4, 1.8, 4.4, 0, -2]}
    results = dict(line.split(" = ") for line in printed.splitlines())
    assert results.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(np.float64(results[name].split()), values, rtol=1e-6)


def test_one_file_gives_the_same_in_c_and_python(run, c_examples):
    check_springs(run(c_examples / "springs", SPRINGS))
    package = Path(os.environ["OPGRAFT_BUILD"], "python")
    check_springs(run(sys.executable, "-c", PYTHON, SPRINGS, PYTHONPATH=package))


@pytest.mark.skipif(not os.environ.get("JULIA"), reason="needs Julia")
def test_that_file_gives_the_same_in_julia(run, library):
    julia = [os.environ["JULIA"], "-O0", "--startup-file=no", f"--project={ROOT}/bindings/julia"]
    check_springs(run(*julia, "-e", JULIA, SPRINGS, OPGRAFT_LIBRARY=library))
