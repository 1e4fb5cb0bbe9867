"""Training on several devices gives the gradients of one. They need a process of their own."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import opgraft as og

try:
    from jax import shard_map
except ImportError:
    from jax.experimental.shard_map import shard_map

DEVICES = 4


def loss(op, weights, x, target):
    # A replicated input and a sharded one, in both orders, and then two replicated ones.
    y = op(op(weights["a"], x), weights["b"]) + op(weights["a"], weights["b"])
    return jnp.sum((jnp.tanh(y) - target) ** 2)


def train(loss_of_batch, x, target):
    weights, history = {"a": jnp.linspace(0.5, 1, 3), "b": jnp.array([0.7])}, []
    step = jax.jit(jax.value_and_grad(loss_of_batch))
    for _ in range(3):
        history.append(step(weights, x, target))
        weights = jax.tree.map(lambda w, g: w - 0.01 * g, weights, history[-1][1])
    return history


def compare_ways_to_train():
    mesh, rows = Mesh(np.array(jax.devices()), ("rows",)), PartitionSpec("rows")
    assert mesh.size == DEVICES
    x, target = np.random.default_rng(0).normal(size=(2, 2 * DEVICES, 3)).astype(np.float32)
    expected = train(lambda *batch: loss(jnp.multiply, *batch), x, target)

    def mapped(*batch):
        def on_each(*shard):
            return jax.lax.psum(loss(og.ops.scale, *shard), "rows")

        specs = {"in_specs": (PartitionSpec(), rows, rows), "out_specs": PartitionSpec()}
        return shard_map(on_each, mesh=mesh, **specs)(*batch)

    def left_to_xla(*batch):
        return loss(og.ops.scale, *batch)

    sharded = jax.device_put((x, target), NamedSharding(mesh, rows))
    for way in (mapped, left_to_xla):
        pairs = zip(*map(jax.tree.leaves, (train(way, *sharded), expected)), strict=True)
        for ours, theirs in pairs:
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, err_msg=way.__name__)
    program = jax.jit(jax.grad(mapped)).lower({"a": x[0], "b": x[0, :1]}, *sharded).compile()
    assert "all-gather" not in program.as_text()


def compare_traced_attributes():
    mesh, rows = Mesh(np.array(jax.devices()), ("rows",)), PartitionSpec("rows")
    times = og.op("op times(x[N]; k = 1.0) -> y[N] { y[i] = k * x[i] }")

    def on_each(x, w, k):
        return times(x, k=k) + times(w, k=jax.lax.axis_index("rows")) + times(x, k=0.5)

    specs = {"in_specs": (rows, PartitionSpec(), PartitionSpec()), "out_specs": rows}
    mapped = shard_map(on_each, mesh=mesh, **specs)
    gradient = jax.jit(jax.grad(lambda *inputs: mapped(*inputs).sum(), (0, 1)))
    d_x, d_w = gradient(jnp.ones(DEVICES), jnp.ones(1), 2.0)
    assert (d_x.tolist(), d_w.tolist()) == ([2.5] * DEVICES, [sum(range(DEVICES))])


def test_several_devices_give_the_gradients_of_one():
    flags = f"--xla_force_host_platform_device_count={DEVICES}"
    devices = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": flags}
    subprocess.run([sys.executable, __file__], env=os.environ | devices, check=True)


if __name__ == "__main__":
    compare_ways_to_train()
    compare_traced_attributes()
