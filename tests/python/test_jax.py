"""JAX arrays and transformations, against the same formulas in jax.numpy."""

import itertools
import os
import re
import subprocess
import sys
from functools import partial

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest

import opgraft as og
from framework_ops import NEAREST, PICK, WAVE, run_the_manual_on


def wave(x, w, gain=1.0, squared=False):
    return gain * jnp.sin(x * w), jnp.sum((x * w) ** 2 if squared else x * jnp.exp(w))


def nearest(p, q):
    which = jnp.argmin((p[:, None] - q) ** 2, 1)
    return (p - q[which]) ** 3, which, jnp.abs(p - q[which]) < 0.2


def normal(*shape):
    return jnp.asarray(np.random.default_rng(shape).normal(size=shape), jnp.float32)


def assert_close(actual, expected, tolerance=2e-5):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for ours, theirs in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert isinstance(ours, jax.Array)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        pair = (np.asarray(each, np.float64) for each in (ours, theirs))
        np.testing.assert_allclose(*pair, rtol=tolerance, atol=tolerance)


@pytest.fixture(autouse=True, params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    with jax.default_device(jax.devices(request.param)[0]):
        yield request.param


def loss_of(op):
    def loss(x, w):
        y, total = op(x, w, gain=1.5)
        return jnp.sum(y**2) + jnp.tanh(total / 9)

    return loss


def test_results_are_jax_arrays_on_the_same_device(device):
    x, w = normal(2, 3, 4), normal(4)
    for call in (WAVE, jax.jit(WAVE, static_argnames=["gain", "squared"])):
        result = call(x, w, gain=2, squared=True)
        assert_close(result, wave(x, w, 2, True))
        assert result[0].devices() == {jax.devices(device)[0]}
    with jax.disable_jit():
        assert_close(WAVE(x, w), wave(x, w))


def test_the_program_holds_a_native_call_and_no_callback():
    text = jax.jit(jax.grad(loss_of(WAVE))).lower(normal(3, 4), normal(4)).as_text()
    assert "custom_call @opgraft" in text
    assert "callback" not in text


def test_lists_numbers_and_numpy_arrays_may_stand_beside():
    x = normal(5)
    assert_close(og.ops.scale(x, 3), 3 * x)
    assert_close(jax.jit(og.ops.scale)(x, np.full(5, 2.0)), 2 * x)
    assert_close(
        jax.grad(lambda x: PICK(x, np.array([4, 4, 0])).sum())(x), jnp.array([1.0, 0, 0, 0, 2])
    )


@pytest.mark.parametrize("dtype", [jnp.float16, jnp.bfloat16])
def test_half_types(dtype):
    x, a = normal(3, 8).astype(dtype), normal(8)

    def both(op):
        return jax.value_and_grad(lambda x, a: op(x, a).astype(jnp.float32).sum(), (0, 1))(x, a)

    assert_close(both(og.ops.scale), both(lambda x, a: (x * a).astype(dtype)), 1e-2)


@pytest.mark.parametrize("has_64", [False, True])
def test_ints_are_as_wide_as_jaxs_own(has_64):
    with (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(has_64):
        p, q = (normal(size).astype(float) for size in (6, 4))
        assert_close(NEAREST(p, q), nearest(p, q))
        ours, theirs = (
            jax.hessian(lambda q, op=op: op(p, q)[0].sum()) for op in (NEAREST, nearest)
        )
        assert_close(ours(q), theirs(q))


TRANSFORMS = {
    "grad": lambda f: lambda x, w: sum(jnp.sum(jnp.sin(g)) for g in jax.grad(f, (0, 1))(x, w)),
    "jvp": lambda f: lambda x, w: jax.jvp(f, (x, w), (jnp.cos(x), w))[1],
    "vmap": lambda f: lambda x, w: jax.vmap(f, (1, None))(jnp.stack([x, x / 2], 1), w).sum(),
}


@pytest.mark.parametrize(
    "names",
    [*itertools.product(TRANSFORMS, repeat=2), ("grad",) * 3, ("jvp", "vmap", "grad")],
    ids="-".join,
)
def test_any_transformation_may_follow_any_other(names):
    def transformed(function):
        for name in names:
            function = TRANSFORMS[name](function)
        return jax.jit(function)(normal(2, 3) / 4, normal(3) / 4)

    # The rules are what is tested here, and the interpreter saves compiling dozens of derivatives.
    with og.options(backend="reference"):
        assert_close(transformed(loss_of(WAVE)), transformed(loss_of(wave)), 1e-3)


@pytest.mark.parametrize("axes", [(0, None), (None, 1), (2, 0)])
def test_vmap_of_grad_over_any_axes(axes):
    shapes = [(2, 4), (4,)]
    for i, axis in enumerate(axes):
        if axis is not None:
            shapes[i] = (*shapes[i][:axis], 3, *shapes[i][axis:])
    x, w = (normal(*shape) for shape in shapes)
    ours, theirs = (jax.vmap(jax.grad(loss_of(op), (0, 1)), axes) for op in (WAVE, wave))
    assert_close(ours(x, w), theirs(x, w))


def test_scan_and_remat():
    def unrolled(op):
        @jax.checkpoint
        def step(x, w):
            y, total = op(x, w)
            return y, total

        return lambda x, ws: jax.lax.scan(step, x, ws)[1].sum()

    ours, theirs = (jax.jit(jax.grad(unrolled(op), (0, 1))) for op in (WAVE, wave))
    assert_close(ours(normal(2, 4), normal(5, 4)), theirs(normal(2, 4), normal(5, 4)))


def test_a_linear_op_transposes():
    at, cotangent = jnp.array([2, 0, 2]), normal(3)
    ours, theirs = (
        jax.linear_transpose(f, normal(4)) for f in (partial(PICK, at=at), lambda x: x[at])
    )
    assert_close(ours(cotangent), theirs(cotangent))


def test_grad_runs_the_ops_own_gradient_for_only_what_is_asked():
    text = jax.jit(jax.grad(loss_of(WAVE), 1)).lower(normal(3, 4), normal(4)).as_text()
    # What follows the name in each call's recipe.
    assert re.findall(r"name 4:wave\\0A(.*?)end ", text) == ["", r"vjp 1:w\0A"]


def test_an_input_that_the_gradient_does_not_read_is_not_kept():
    _, pull = jax.vjp(lambda x: PICK(x, jnp.array([1, 2])), normal(1000))
    assert [leaf.size for leaf in jax.tree.leaves(pull)] == [2]


def test_grad_and_pullback_are_unseen_by_jax():
    x, w = normal(3, 4), normal(4)
    expected = jax.grad(lambda x, w: sum(each.sum() for each in wave(x, w)), (0, 1))(x, w)
    assert_close(jax.jit(WAVE.grad)(x, w), dict(zip("xw", expected, strict=True)))
    assert_close(WAVE.pullback(x, w)[1](np.ones((3, 4)), 1)["x"], expected[0])
    assert_close(jax.grad(lambda w: WAVE.grad(x, w)["x"].sum())(w), jnp.zeros(4))
    assert og.gradcheck(WAVE, (x, w))


def test_an_op_that_needs_a_workspace():
    x = jnp.abs(normal(700, 2))

    def potential(x):
        return -jnp.sum(jax.lax.rsqrt(jnp.sum((x[:, None] - x) ** 2, -1) + 0.1))

    ours, theirs = (
        jax.value_and_grad(f)(x) for f in (partial(og.ops.potential, eps=0.1), potential)
    )
    assert_close(ours, theirs, 1e-3)


def test_empty_arrays():
    assert_close(WAVE(normal(0, 4), normal(4)), wave(normal(0, 4), normal(4)))


def test_subnormals_survive_xlas_threads():
    tiny = np.full(1 << 18, 1e-40, np.float32)
    np.testing.assert_array_equal(jax.jit(og.ops.scale)(tiny, 2.0), 2 * tiny)


def test_errors():
    with pytest.raises(og.ArgumentError, match="w"):
        jax.jit(WAVE)(normal(3, 4), normal(5))
    with pytest.raises(og.ArgumentError, match=r"input x must hold .* but got complex64"):
        WAVE(normal(4) * 1j, normal(4))
    with pytest.raises(og.ArgumentError, match="spatial_scale must be positive"):
        og.ops.roi_align(normal(1, 1, 2, 2), normal(1, 4), [0], spatial_scale=-1.0)


def test_an_index_out_of_range_is_reported_and_the_next_call_works():
    def fail():
        PICK(normal(3), jnp.array([7])).block_until_ready()
        og.check()

    with pytest.raises(Exception, match="index 7 is out of range for axis 0 of x"):
        fail()
    assert_close(PICK(normal(3), jnp.array([2])), normal(3)[2:])


def test_an_int_that_jax_would_wrap_is_refused():
    with pytest.raises(og.ArgumentError, match="4294967297 does not fit JAX's int32"):
        PICK(normal(3), [2**32 + 1])


def test_an_attribute_of_zero_keeps_its_sign():
    divide = og.op("op divide(x[]; by = 1.0) -> y[] { y = x / by }")
    assert [divide(jnp.ones(()), by=zero) for zero in (0.0, -0.0)] == [np.inf, -np.inf]


def test_an_exported_program_runs_in_another_process(tmp_path, device):
    x, w = normal(3, 4), normal(4)
    gradient = jax.jit(jax.grad(loss_of(lambda x, w, gain: WAVE(x, w, gain=gain, squared=True))))
    allowed = [jax.export.DisabledSafetyCheck.custom_call("opgraft")]
    platform = device.replace("gpu", "cuda")
    exported = jax.export.export(gradient, platforms=[platform], disabled_checks=allowed)(x, w)
    (tmp_path / "program").write_bytes(exported.serialize())
    np.savez(tmp_path / "data", x=x, w=w, expected=gradient(x, w))
    script = """
import jax.export, numpy as np, opgraft as og
og.ops.scale(jax.numpy.ones(1), 1)  # The first call registers the handler.
data = np.load("data.npz")
program = jax.export.deserialize(bytearray(open("program", "rb").read()))
np.testing.assert_allclose(program.call(data["x"], data["w"]), data["expected"], rtol=1e-5)
"""
    environment = os.environ | {"JAX_PLATFORMS": platform}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)


def test_the_manual_runs(tmp_path):
    run_the_manual_on("JAX", tmp_path)
