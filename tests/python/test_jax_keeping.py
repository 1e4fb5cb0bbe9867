"""JAX's gradients read what the forward pass has kept, and stay right at every order."""

import jax
import jax.numpy as jnp
import pytest
from jax.sharding import Mesh, PartitionSpec

import opgraft as og
from kept_ops import DIRECTION, LOSS, PEAK, X, assert_close, curvature, gradient, role_of
from opgraft._frameworks.jax import lowering

each_op = pytest.mark.parametrize("op", [LOSS, PEAK], ids=["logsumexp", "max"])


@pytest.fixture
def lowered(monkeypatch):
    """The role of each op that becomes a custom call."""
    roles, custom_call = [], lowering._custom_call

    def noting(device, site, *rest):
        roles.append(role_of(site.op))
        return custom_call(device, site, *rest)

    jax.clear_caches()
    monkeypatch.setattr(lowering, "_custom_call", noting)
    return roles


def energy(function):
    return lambda x: (function(x) ** 2).sum() / 2


def in_two_steps(op):
    return lambda x: jax.lax.map(op, x.reshape(2, 3, -1))


def on_shards(op):
    if not hasattr(jax, "shard_map"):
        pytest.skip("this JAX has only an experimental shard_map")
    rows = PartitionSpec("rows")
    return jax.shard_map(op, mesh=Mesh(jax.devices()[:1], "rows"), in_specs=rows, out_specs=rows)


def row_by_row(function):
    return lambda x: jax.vmap(function)(x[:, None])[:, 0]


GRADIENTS = {
    "eager": lambda op: jax.grad(energy(op)),
    "jit": lambda op: jax.jit(jax.grad(energy(op))),
    "of jit": lambda op: jax.grad(energy(jax.jit(op))),
    "of vmap": lambda op: jax.grad(energy(row_by_row(op))),
    "vmap": lambda op: row_by_row(jax.grad(energy(op))),
    "of scan": lambda op: jax.grad(energy(in_two_steps(op))),
    "of checkpoint": lambda op: jax.grad(jax.checkpoint(energy(op))),
    "of shard_map": lambda op: jax.jit(jax.grad(energy(on_shards(op)))),
}


@each_op
@pytest.mark.parametrize("gradient_of", GRADIENTS.values(), ids=GRADIENTS)
def test_two_orders(op, gradient_of, lowered):
    x, slopes = jnp.asarray(X), gradient_of(op)
    assert_close(slopes(x), gradient(op))
    assert set(lowered) == {"keeping", "resume"}
    assert_close(jax.jvp(slopes, (x,), (DIRECTION,))[1], curvature(op))
    assert_close(jax.grad(lambda x: (slopes(x) * DIRECTION).sum())(x), curvature(op))


def test_a_third_order():
    def third(function):
        def along(f):
            return jax.grad(lambda x: (f(x) * DIRECTION).sum())

        return jax.jit(along(along(jax.grad(energy(function)))))(X)

    assert_close(third(LOSS), third(lambda x: jax.nn.logsumexp(x, 1)))


@each_op
def test_linear_maps_are_transposed_and_differentiated(op):
    x = jnp.asarray(X)
    y, pull = jax.vjp(op, x)
    _, push = jax.linearize(op, x)
    assert_close(jax.linear_transpose(pull, y)((DIRECTION,))[0], push(DIRECTION))
    assert_close(push(DIRECTION) * y, (gradient(op) * DIRECTION).sum(1))
    slope = jax.grad(lambda x: jax.jvp(energy(op), (x,), (DIRECTION,))[1])
    assert_close(slope(x), curvature(op))


def test_a_batch_that_reaches_the_gradient_only_through_kept_values():
    op = og.op("op f(x[N, V], b[N]) -> y[N] { y[n] = logsumexp(x[n, v] for v < V) + b[n] }")

    def slopes(x):
        each = jax.grad(lambda x, b: op(x, b).sum())
        return jax.vmap(each, (None, 0))(x, jnp.ones((2, 6))).mean(0)

    def tangents(b):
        return jax.jvp(lambda x: op(x, b), (X,), (DIRECTION,))[1]

    right = jax.jvp(jax.nn.softmax, (X,), (DIRECTION,))
    assert_close(jax.jvp(slopes, (X,), (DIRECTION,)), right)
    assert_close(jax.vmap(tangents)(jnp.ones((2, 6))), [(right[0] * DIRECTION).sum(1)] * 2)


@pytest.mark.parametrize("columns", [5, 300])
def test_some_inputs_some_outputs_and_a_traced_attribute(columns):
    op = og.op("""op f(x[N, V], w[N]; heat = 1.0) -> y[N], plain[N] {
      for n < N { y[n] = logsumexp(heat * w[n] * x[n, v] for v < V); plain[n] = x[n, 0] ** 2 }
    }""")

    def formula(x, w, heat):
        return jax.nn.logsumexp(heat * w[:, None] * x, 1), x[:, 0] ** 2

    def slopes(function, used, asked):
        def loss(x, w, heat):
            return sum(jnp.sin(y).sum() for y in function(x, w, heat=heat)[:used])

        return jax.jit(jax.grad(loss, asked))(X[:, :columns], DIRECTION[:, 0], 0.5)

    for case in (2, (0, 1)), (1, (0, 1)), (2, (0,)), (2, (1,)):
        jax.tree.map(assert_close, slopes(op, *case), slopes(formula, *case))


def test_inference_keeps_nothing(lowered):
    assert_close(jax.jit(PEAK)(X), X.max(1))
    jax.grad(lambda a: a * PEAK(jnp.asarray(X)).sum())(1.0)
    assert set(lowered) == {"plain"}


def test_nor_does_deterministic_mode(lowered):
    with og.options(deterministic=True):
        assert_close(jax.grad(energy(LOSS))(X), gradient(LOSS))
    assert set(lowered) == {"plain", "vjp"}


def test_a_pullback_under_jit(lowered):
    def slopes(x):
        y, pull = LOSS.pullback(x)
        return pull(y)["x"]

    assert_close(jax.jit(slopes)(X), gradient(LOSS))
    assert set(lowered) == {"keeping", "resume"}
