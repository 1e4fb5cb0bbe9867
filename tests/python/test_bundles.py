"""Bundles, each loaded in a new process that has no compiler and an empty cache."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import torch

import opgraft as og

RELEASED = Path(__file__).with_name("bundles")

SOURCE = """
op wave(x[N, 3], at[K]: int; gain = 1.0, seed = 0) -> y[K], total[] {
  y[k] = gain * sum(exp(x[at[k], d]) for d < 3) + seed
  total = sum(x[n, d] ** 2 for n < N, d < 3)
}"""

PRELUDE = f"""
import sys, numpy as np, opgraft as og
op = og.op({SOURCE!r})
def check(count, dtype=np.float32):
    x, at = np.linspace(0, 1, 3 * count, dtype=dtype).reshape(count, 3), np.array([0, count - 1])
    y, total = op(x, at, gain=2, seed=count)
    np.testing.assert_allclose(y, 2 * np.exp(x[at]).sum(1) + count, rtol=1e-5)
    np.testing.assert_allclose(total, (x**2).sum(), rtol=1e-5)
def complaint(call):
    try:
        call()
    except og.Error as error:
        return f"{{type(error).__name__}}: {{error}}"
"""

exec(PRELUDE, here := {})
op, check = here["op"], here["check"]


@pytest.fixture
def elsewhere(tmp_path):
    def run(bundle, script, compiler="none"):
        variables = {"CC": compiler, "OPGRAFT_NVRTC": "none", "OPGRAFT_CACHE_DIR": tmp_path / "new"}
        done = subprocess.run(
            [sys.executable, "-W", "error::RuntimeWarning", "-c", PRELUDE + script, bundle],
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


TRAINING = """
import torch
def step(count, device):
    x = torch.linspace(0, 1, 3 * count, device=device).reshape(count, 3).requires_grad_()
    y, total = op(x, torch.tensor([0, 2], device=device))
    (y.sum() + total).backward()
    expected = 2 * x.detach()
    expected[[0, 2]] += x.detach()[[0, 2]].exp()
    torch.testing.assert_close(x.grad, expected)
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_training_step_needs_no_compiler_and_open_sizes_stay_open(elsewhere, tmp_path, device):
    exec(TRAINING, here)
    here["step"](101, device)  # A call whose plan is ready is recorded all the same.
    with og.record() as calls:
        here["step"](101, device)
        here["step"](203, device)
    here["step"](100001, device)
    calls.save(tmp_path / "model.ogb")
    script = f"""{TRAINING}
og.load_bundle(sys.argv[1])
for count in (101, 203, 157, 999):
    step(count, {device!r})
print(og.stats()["compiles"], complaint(lambda: step(100001, {device!r})))"""
    printed = elsewhere(tmp_path / "model.ogb", script)
    assert printed.startswith(
        "0 BackendError: no bundle has kernels for wave(f32[100001, 3], i64[2])"
    )
    assert "N changed from " in printed


def test_what_a_bundle_lacks_is_compiled_or_named(elsewhere, tmp_path):
    with og.record() as calls:
        op.plan("f32[?,3]", "i64[2]").prepare()
    calls.save(tmp_path / "any.ogb", targets=["sm_90", "cpu"])
    script = """
og.load_bundle(sys.argv[1])
op.plan("f32[?,3]", "i64[2]").prepare()
for count in (1, 2, 7, 64, 100000):
    check(count)
print(og.stats()["compiles"], complaint(lambda: check(7, np.float64)))
print(complaint(lambda: og.ops.scale([1.0], 2)))"""
    first, second = elsewhere(tmp_path / "any.ogb", script).splitlines()
    assert "(x changed from f32 to f64" in first
    assert "there is no C compiler" in first
    assert "(nor for any other call of this op)" in second
    assert elsewhere(tmp_path / "any.ogb", script, compiler="cc") == "0 None\nNone\n"


def test_jax_and_deterministic_mode(elsewhere, tmp_path):
    script = """
import jax
with og.options(deterministic=True):
    slopes = jax.jit(jax.grad(lambda x: op(x, np.array([0]))[1]))(jax.numpy.ones((40, 3)))
    check(50)
"""
    with og.record() as calls:
        exec(script, here)
    calls.save(tmp_path / "jax.ogb")
    printed = elsewhere(
        tmp_path / "jax.ogb", f"og.load_bundle(sys.argv[1]){script}print(slopes.sum())"
    )
    assert float(printed) == float(jax.numpy.sum(here["slopes"])) == 240


@pytest.mark.skipif(platform.machine() != "x86_64", reason="its kernels are for x86-64")
@pytest.mark.parametrize("name", ["version_1.ogb"])
def test_a_stored_bundle_opens(elsewhere, name):
    script = """
og.load_bundle(sys.argv[1])
for count in (1, 9, 5000):
    check(count)
x = np.ones((4, 3), np.float32)
print(op.grad(x, [1, 1])["x"].sum().round(), complaint(lambda: op(x, [4, 0])))"""
    assert elsewhere(RELEASED / name, script) == (
        f"{round(24 + 6 * np.e)}.0 RangeError: wave, line 3: index 4 is out of range for axis 0 "
        "of x, whose size is 4\n"
    )


def test_mistakes(tmp_path):
    path = tmp_path / "model.ogb"
    with og.record() as nothing, og.options(backend="reference"):
        check(3)
    with pytest.raises(og.ArgumentError, match="nothing to save"):
        nothing.save(path)

    with og.record() as calls:
        check(3)
    calls.save(path, "sm_75")
    saved = path.read_bytes()
    with pytest.raises(og.ArgumentError, match=r"unknown target 'x86_64'.* x86-64-v3"):
        calls.save(path, ["x86_64"])
    with pytest.raises(og.BackendError, match=r"cannot write .*absent"):
        calls.save(tmp_path / "absent" / "model.ogb")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [saved]

    if not torch.cuda.is_available():
        with pytest.raises(
            og.BackendError, match="has kernels for sm_75, but this machine has only"
        ):
            og.load_bundle(path)
    path.write_bytes(saved[:-100])
    with pytest.raises(
        og.ArgumentError, match=r"model\.ogb: the bundle is damaged: it is cut short"
    ):
        og.load_bundle(path)
    for absent in tmp_path, tmp_path / "absent.ogb":
        with pytest.raises(og.BackendError, match="cannot read"):
            og.load_bundle(absent)
    with pytest.raises(og.ArgumentError, match="must be a str or a Path"):
        og.load_bundle(saved)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it saves kernels for x86-64")
def test_the_manual_runs(tmp_path):
    page = Path(__file__).parents[2].joinpath("docs", "shipping.md").read_text()
    blocks = {kind: re.findall(f"(?s)```{kind}\n(.*?)```", page) for kind in ("python", "sh", "c")}
    subprocess.run([sys.executable, "-c", "".join(blocks["python"])], cwd=tmp_path, check=True)
    script = f'opgraft() {{ "{sys.executable}" -m opgraft "$@"; }}\n{blocks["sh"][0]}'
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
    assert blocks["c"][0] in Path(tmp_path, "energy.h").read_text()


LOSS = """
loss = og.op("op loss(x[N, V]) -> y[N] { y[n] = logsumexp(x[n, v] for v < V) }")
def train():
    slopes = loss.pullback(np.zeros((2, 400)))[1](np.ones(2))["x"]
    np.testing.assert_allclose(slopes, 1 / 400)
"""


@pytest.mark.parametrize(
    "recorded",
    [
        "loss(np.zeros((2, 400))); train()",
        "loss.plan('f64[2,400]').prepare(); train()",
    ],
    ids=["kept", "prepared"],
)
def test_values_are_kept_only_if_the_bundle_has_the_kernels(elsewhere, tmp_path, recorded):
    bundle = tmp_path / "loss.ogb"
    record = f"with og.record() as calls: {recorded}\ncalls.save(sys.argv[1])"
    elsewhere(bundle, LOSS + record, compiler=os.environ.get("CC", "cc"))
    assert elsewhere(bundle, LOSS + "og.load_bundle(sys.argv[1]); train(); print('ran')") == "ran\n"
