"""JAX's settings and ours: debugging, options under jit, and export for another platform."""

import asyncio
import os
import subprocess
import sys

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest

import opgraft as og
from opgraft._core.library import lib
from opgraft._core.options import Options, current_options

LOG = og.op("op logarithm(x[N]; k = 1.0) -> n[]: int, y[N] { n = N; y[i] = k * log(x[i]) }")
ROOT = og.op("op root(x[N]) -> y[N] { y[i] = sqrt(x[i]) }")

DEVICES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]


@pytest.fixture(params=DEVICES)
def on_each_device(request):
    with jax.default_device(jax.devices(request.param)[0]):
        yield


@pytest.mark.parametrize("around", [lambda f: f, jax.jit, jax.vmap], ids=["eager", "jit", "vmap"])
@pytest.mark.parametrize(("kind", "bad", "other"), [("nan", -1, 0), ("inf", 0, -1)])
def test_debugging_names_the_op_that_made_the_value(around, kind, bad, other, on_each_device):
    def log_of(value):
        shape = (1, 2) if around is jax.vmap else (2,)
        return around(lambda x: LOG(x)[1])(np.full(shape, value, np.float32) + jnp.zeros(()))

    with getattr(jax, f"debug_{kind}s")(True):
        assert (log_of(1) == 0).all()
        assert not np.isfinite(log_of(other)).any()
        # Older versions of JAX put a message of their own, about the jitted function.
        where = r"(output y of logarithm|jit\(<lambda>\))"
        with pytest.raises(FloatingPointError, match=rf"\({kind}\) encountered in {where}"):
            log_of(bad)


def test_debugging_finds_a_value_that_a_gradient_made(on_each_device):
    with jax.debug_infs(True), pytest.raises(FloatingPointError, match=r"\(inf\) .* of root_vjp"):
        jax.grad(lambda x: ROOT(x).sum())(jnp.zeros(2))


def test_a_jitted_function_has_the_options_of_each_call():
    op, x, traces = og.op(f"{ROOT.source} # With no kernels yet."), jnp.array([4.0]), []
    jitted = jax.jit(lambda x: traces.append(current_options()) or op(x))

    def kernels_loaded_by_a_call():
        before = og.stats()
        assert jitted(x) == 2
        return sum(og.stats()[name] - before[name] for name in ("compiles", "disk_hits"))

    for loaded in 1, 0:
        with og.options(backend="reference"):
            assert kernels_loaded_by_a_call() == 0
        assert kernels_loaded_by_a_call() == loaded
    assert traces == [Options(backend=lib.OG_BACKEND_REFERENCE), Options()]


def test_the_blocks_of_tasks_leave_no_key_behind():
    async def task(**options):
        with og.options(**options):
            await asyncio.sleep(0)

    async def both():
        await asyncio.gather(task(deterministic=True), task(backend="reference"))

    asyncio.run(both())
    is_deterministic = jax.jit(lambda: current_options().deterministic)
    assert not is_deterministic()
    with og.options(deterministic=True):
        assert is_deterministic()


EXPORT = """
import jax, jax.export, opgraft as og
total = og.op("op total(x[N]; k = 1.0) -> y[] { y = sum(k * x[i] ** 2 for i < N) }")
function = jax.jit(jax.value_and_grad(lambda x, k: total(x, k=k)))
allowed = [jax.export.DisabledSafetyCheck.custom_call("opgraft")]
exported = jax.export.export(function, platforms=%r, disabled_checks=allowed)
open("program", "wb").write(exported(jax.numpy.ones(1 << 20), 1.0).serialize())
"""


def exported_with_no_gpu(platforms, folder):
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", EXPORT % platforms]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    ROOT(jnp.ones(1))  # The first call registers the handler.
    return jax.export.deserialize(bytearray((folder / "program").read_bytes()))


def test_export_for_cuda_needs_no_gpu(tmp_path):
    program = exported_with_no_gpu(["cuda"], tmp_path)
    assert program.platforms == ("cuda",)
    assert program.mlir_module().count("opgraft-1-gpu") == 2


def test_a_program_for_both_platforms_runs_on_each(tmp_path, on_each_device):
    value, gradient = exported_with_no_gpu(["cpu", "cuda"], tmp_path).call(jnp.ones(1 << 20), 0.5)
    assert value == 1 << 19
    assert (gradient == 1).all()
