"""Arrays whose types say how they are sharded. Several devices need a process of their own."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import NamedSharding, PartitionSpec

import opgraft as og

PRODUCT = og.op(
    "op product(a[N, C], x[N, C]; k = 1.0) -> y[N, C] { y[n, c] = k * a[n, c] * x[n, c] }"
)
ROW_SUMS = og.op("op row_sums(w[C], x[N, C]) -> y[N] { y[n] = sum(w[c] * x[n, c] for c < C) }")
DOT = og.op("op dot(w[..., C], x[..., C]) -> y[...] { y = sum(w[c] * x[c] for c < C) }")
ONES = og.op("op ones(x[N, C]) -> y like x { y[n, c] = 1 }")

# From a sharded x and a w that is not: ours, and the same in JAX's own operators.
FUNCTIONS = {
    "like an input": (og.ops.scale, jnp.multiply),
    "named sizes": (lambda x, w: PRODUCT(jnp.ones(x.shape) * w, x), jnp.multiply),
    "fewer axes": (
        lambda x, w: x * ROW_SUMS(w, x)[:, None],
        lambda x, w: x * (w * x).sum(1)[:, None],
    ),
    "leading axes": (lambda x, w: x * DOT(w, x)[:, None], lambda x, w: x * (w * x).sum(1)[:, None]),
    "an unread input": (lambda x, w: ONES(x) * w, lambda x, w: (0 * x + 1) * w),
    "vmap": (jax.vmap(og.ops.scale, (0, None)), jnp.multiply),
    "vmap of another axis": (jax.vmap(og.ops.scale, (1, 0), 1), jnp.multiply),
    "a traced attribute": (
        lambda x, w: PRODUCT(x, x, k=jax.lax.stop_gradient(x.mean() * w[0])),
        lambda x, w: x * x * jax.lax.stop_gradient(x.mean() * w[0]),
    ),
}


def gradient(f):
    return jax.grad(lambda x, w: jnp.sin(x + f(x, w)).sum(), (0, 1))


def scanned(f):
    return lambda x, w: jax.lax.scan(lambda x, _: (f(x, w), None), x, length=2)[0]


def assert_same(ours, theirs, what):
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert jax.typeof(a).sharding.spec == jax.typeof(b).sharding.spec, what
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5, err_msg=what)


def compare_with_jaxs_own_operators():
    mesh = jax.make_mesh((2, 2), ("d", "e"), axis_types=(jax.sharding.AxisType.Explicit,) * 2)
    values, w = np.linspace(-1, 2, 24, dtype=np.float32).reshape(8, 3), np.float32([0.5, 1, -1])
    x = jax.device_put(values, NamedSharding(mesh, PartitionSpec("d")))
    for name, pair in FUNCTIONS.items():
        with jax.set_mesh(mesh):
            for how in gradient, lambda f: jax.jit(gradient(scanned(f))):
                assert_same(*(how(f)(x, jnp.asarray(w)) for f in pair), name)
        for how in lambda f: f, lambda f: jax.jit(gradient(f)):
            assert_same(*(how(f)(x, jnp.asarray(w)) for f in pair), f"{name}, with no mesh set")

    assert_same(og.ops.scale.grad(x, w)["x"], (0 * x + 1) * w, "op.grad")
    x = jax.device_put(values, NamedSharding(mesh, PartitionSpec(("d", "e"))))
    with jax.set_mesh(mesh):
        assert_same(*(jax.jit(scanned(f))(x, w) for f in FUNCTIONS["named sizes"]), "two axes")


@pytest.mark.skipif(not hasattr(jax, "set_mesh"), reason="this JAX has no explicit mesh axes")
def test_values_and_types_are_those_of_jaxs_own_operators():
    devices = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=4"}
    subprocess.run([sys.executable, __file__], env=os.environ | devices, check=True)


if __name__ == "__main__":
    with og.options(backend="reference"):
        compare_with_jaxs_own_operators()
