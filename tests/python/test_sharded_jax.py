"""Ops on sharded JAX arrays give what they give on one device, and gather only where they must.

Several devices need a process of their own, which runs this file, and in it all the cases.
"""

import os
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import opgraft as og
from opgraft._frameworks.jax.automatic import TAKES_A_RULE
from sharded_ops import (
    ADD,
    COUNTS,
    MIXED,
    NOISY,
    NORM,
    NUMBERED,
    SNAKE,
    SPREAD,
    TOTAL,
    check_report,
    manual_examples,
    outputs_of,
    run_cases,
)

DEVICES = 6
SUM, GATHER = {"all-reduce"}, "all-gather"
CASES = {}
RARE = (
    "a_program_may",
    "pieces_of_unequal",
    "under_shard_map",
    "with_both_kinds",
    "the_persistent",
)


def case(function):
    return CASES.setdefault(function.__name__, function)


def on_both_meshes(function):
    for kind in "automatic", "explicit":
        CASES[f"{function.__name__}-{kind}"] = lambda kind=kind: function(grid(kind))


def grid(kind, shape=(2, 3), names=("a", "b")):
    """Its devices are out of order, and its sides differ, so that no mix-up goes unseen."""
    devices = np.reshape(jax.devices()[::-1], shape)
    if kind == "automatic":
        return Mesh(devices, names)
    if not hasattr(jax, "set_mesh"):
        pytest.skip("this JAX has no explicit mesh axes")
    return Mesh(devices, names, axis_types=(jax.sharding.AxisType.Explicit,) * len(shape))


def is_explicit(mesh):
    return bool(getattr(mesh, "explicit_axes", ()))


def random(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


def spread(array, mesh, *spec):
    return jax.device_put(array, NamedSharding(mesh, PartitionSpec(*spec)))


def collectives(program):
    pattern = r" (all-gather|all-reduce|all-to-all|collective-permute|reduce-scatter)[-\w]*\("
    return set(re.findall(pattern, program.as_text()))


def assert_same(ours, expected):
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(expected), strict=True):
        assert a.dtype == b.dtype
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4)


def compare(function, mesh, x_spec, w_spec=(), shape=(12, 6)):
    """Gives the collectives in the program."""
    x, w = random(*shape), random(shape[-1])
    sharded = spread(x, mesh, *x_spec), spread(w, mesh, *w_spec)
    program = jax.jit(function).lower(*sharded).compile()
    assert_same(program(*sharded), jax.jit(function)(x, w))
    return collectives(program)


def gradient(function):
    def loss(x, w):
        return sum(jnp.sin(y).sum() for y in outputs_of(function(x, w)))

    return jax.grad(loss, (0, 1))


@on_both_meshes
def rows_need_only_the_sum_of_a_gradient(mesh):
    for op in NORM, ADD:
        assert compare(op, mesh, ["b"]) == set()
        assert compare(gradient(op), mesh, ["b"]) == SUM


@on_both_meshes
def compiled_kernels_take_the_pieces(mesh):
    with og.options(backend="compiled"):
        assert compare(NORM, mesh, ["a"]) == set()


@on_both_meshes
def cuts_compose(mesh):
    assert compare(SNAKE, mesh, ["b", "a"], ["a"]) == set()
    assert compare(gradient(SNAKE), mesh, ["a", "b"], ["b"]) == SUM
    assert compare(NORM, mesh, [("b", "a")]) == set()
    assert compare(gradient(NORM), mesh, ["a", "b"], shape=(2, 3, 4)) == SUM


@on_both_meshes
def other_cuts_are_gathered(mesh):
    for op, spec in (NORM, ["a", "b"]), (NUMBERED, ["a"]), (NOISY, ["b"]):
        assert GATHER in compare(gradient(op), mesh, spec)


@on_both_meshes
def the_smaller_input_is_the_one_that_moves(mesh):
    assert compare(SNAKE, mesh, ["a"], ["a"]) == {GATHER}
    y = SNAKE(spread(random(12, 6), mesh, "a"), spread(random(6), mesh, "a"))
    assert y.addressable_shards[0].data.shape == (6, 6)


@on_both_meshes
def outputs_are_sums_pieces_and_copies(mesh):
    assert compare(MIXED, mesh, ["a", "b"], ["b"]) == SUM
    assert compare(gradient(lambda x, w: MIXED(x, w)[:2]), mesh, ["b"]) == SUM
    compare(gradient(MIXED), mesh, ["a", "b"])  # The copy's share must be added only once.


@on_both_meshes
def an_input_that_is_not_read_gives_the_shape_of_its_piece(mesh):
    count = og.op("op count(x[R, D]) -> y like x, n[] { y[r, d] = 2\n n = sum(1.0 for r < R) }")
    assert compare(gradient(lambda x, w: x * SPREAD(x, w)), mesh, ["a"]) == SUM
    assert compare(lambda x, w: (x * count(x)[0], count(x)[1]), mesh, ["a"]) <= SUM


@on_both_meshes
def derivatives_of_any_kind_are_cut(mesh):
    assert compare(lambda x, w: jax.jvp(NORM, (x, w), (x, w)), mesh, ["a"]) == set()
    assert compare(gradient(gradient(SNAKE)), mesh, ["a"]) == SUM
    assert compare(SNAKE.grad, mesh, ["a"]) == SUM


@on_both_meshes
def kept_values_are_cut_with_their_rows_and_cost_no_cut(mesh):
    loss = og.op("op f(x[R, D], w[D]) -> y[R] { y[r] = logsumexp(w[d] * x[r, d] for d < D) }")
    for columns in 6, 300:
        assert compare(gradient(loss), mesh, ["a"], shape=(12, columns)) == SUM
    # To keep this sum, a device would need all of a row.
    scaled = og.op("op f(x[R, D], w[K]) -> y[R] { y[r] = w[0] * sum(x[r, d] for d < D) }")
    assert compare(gradient(scaled), mesh, [None, "b"], shape=(12, 300)) == SUM


@on_both_meshes
def under_vmap(mesh):
    mapped = jax.vmap(SNAKE, (0, None))
    for spec in ["a"], [None, "b"]:
        assert compare(gradient(mapped), mesh, spec, shape=(2, 3, 4)) == SUM
    both = compare(gradient(mapped), mesh, ["a", "b"], shape=(2, 3, 4))
    assert both == SUM or is_explicit(mesh)  # JAX gathers the mapped axis of a shard_map.
    assert compare(jax.vmap(gradient(ADD), (1, None)), mesh, [None, "b"], shape=(2, 3, 4)) == set()


@on_both_meshes
def under_scan(mesh):
    def twice(x, w):
        return jax.lax.scan(lambda x, _: (NORM(x, w), None), x, length=2)[0]

    assert compare(gradient(twice), mesh, ["a"]) == SUM


@on_both_meshes
def real_attributes(mesh):
    assert compare(lambda x, w: SNAKE(x, w, k=w[0]), mesh, ["a"]) == set()
    compare(lambda x, w: jax.vmap(lambda row: SNAKE(row[None], w, k=row[0]))(x), mesh, ["a"])
    x, w = random(12, 6), random(6)
    for k in 2.0, 3.0:
        assert_same(SNAKE(spread(x, mesh, "a"), w, k=k), x + np.float32(k) * np.sin(w * x))
    positive = og.op("""op positive(x[R]; k = 1.0) -> y[R] {
      require k > 0, "k must be positive"
      y[r] = k * x[r]
    }""")
    with pytest.raises(og.ArgumentError, match="k must be positive"):
        positive(spread(w, mesh, "a"), k=-1.0)


@on_both_meshes
def an_output_may_update_a_sharded_input(mesh):
    write = og.op("op write(x[R, D], w[D]) -> y updates x { y[2, d] = w[d] }")
    assert compare(write, mesh, [None, "a"], ["a"]) == set()
    assert GATHER in compare(write, mesh, ["a"])


@on_both_meshes
def ints_add_up(mesh):
    assert compare(lambda x, w: COUNTS(x), mesh, ["a", "b"]) == SUM


@on_both_meshes
def halves_are_added_in_f32(mesh):
    # In bf16, 256 + 1 is 256.
    x = jnp.array([256, 1, 1, 1, 1, 0], jnp.bfloat16)
    total = TOTAL(spread(x, mesh, ("a", "b")))
    assert (total.dtype, float(total)) == (jnp.bfloat16, 260)


@case
def a_term_need_not_fit_a_half():
    x = jnp.array([60000, 60000, -60000, -59008], jnp.float16)
    assert float(TOTAL(spread(x, grid("automatic"), "a"))) == 992


def our_custom_call():
    return [jax.export.DisabledSafetyCheck.custom_call("opgraft")]


@on_both_meshes
def an_exported_program_needs_no_callback(mesh):
    x, w = random(12, 6), random(6)
    sharded = spread(x, mesh, "a"), spread(w, mesh)
    exported = jax.export.export(jax.jit(NORM), disabled_checks=our_custom_call())(*sharded)
    program = jax.jit(exported.call).lower(*sharded).compile()
    assert_same(program(*sharded), NORM(x, w))
    assert collectives(program) == (set() if is_explicit(mesh) else {GATHER})


@case
def a_program_may_be_exported_for_an_abstract_mesh():
    if not hasattr(jax, "set_mesh"):
        pytest.skip("this JAX cannot lower for an abstract mesh")
    rows = NamedSharding(jax.sharding.AbstractMesh((8,), ("a",)), PartitionSpec("a"))
    x = jax.ShapeDtypeStruct((16, 4), jnp.float32, sharding=rows)
    export = jax.export.export(jax.jit(NORM), platforms=["cpu"], disabled_checks=our_custom_call())
    assert export(x, jax.ShapeDtypeStruct((4,), jnp.float32)).nr_devices == 8


@case
def pieces_of_unequal_length_are_gathered():
    mesh = grid("automatic")

    def uneven(x, w):
        rows = NamedSharding(mesh, PartitionSpec("b"))
        return MIXED(jax.lax.with_sharding_constraint(x[:7], rows), w)

    x, w = random(12, 6), random(6)
    assert_same(jax.jit(uneven)(spread(x, mesh, "b"), w), MIXED(x[:7], w))


@case
def a_program_may_have_two_meshes():
    def both(x, z, w):
        return NORM(x, w), SNAKE(z, w)

    x, w = random(12, 6), random(6)
    line = grid("automatic", (6,), ("c",))
    sharded = spread(x, line, "c"), spread(x, grid("automatic"), "b"), w
    as_they_came = sharded[0].sharding, sharded[1].sharding
    program = jax.jit(both, out_shardings=as_they_came).lower(*sharded).compile()
    assert_same(program(*sharded), both(x, x, w))
    assert collectives(program) == set()


@on_both_meshes
def under_a_mesh_that_is_set(mesh):
    with jax.set_mesh(mesh) if hasattr(jax, "set_mesh") else mesh:
        assert compare(gradient(NORM), mesh, ["a"]) == SUM
        assert GATHER in compare(NORM, mesh, [None, "a"])


@on_both_meshes
def under_shard_map_of_some_axes(mesh):
    if not hasattr(jax, "set_mesh"):
        pytest.skip("this JAX has no jax.shard_map")
    x, w, rows = random(12, 6), random(6), PartitionSpec("a")
    expected = gradient(SNAKE)(x, w)
    mapped = jax.shard_map(
        SNAKE, axis_names={"a"}, in_specs=(rows, PartitionSpec()), out_specs=rows
    )
    with jax.set_mesh(mesh):
        assert_same(jax.jit(gradient(mapped))(spread(x, mesh, "a", "b"), spread(w, mesh)), expected)


@case
def with_both_kinds_of_axis():
    explicit = grid("explicit")
    kinds = jax.sharding.AxisType.Explicit, jax.sharding.AxisType.Auto
    mesh = Mesh(explicit.devices, explicit.axis_names, axis_types=kinds)
    with jax.set_mesh(mesh):
        assert compare(gradient(SNAKE), mesh, ["a"]) == SUM
        assert compare(gradient(SNAKE), mesh, ["b"]) == SUM
        assert GATHER in compare(gradient(SNAKE), mesh, ["a", "b"])


@case
def the_persistent_cache_can_tell_two_ops_apart():
    x, w = spread(random(12, 6), grid("automatic"), "a"), random(6)

    def text(k):
        program = jax.jit(lambda x, w: SNAKE(x, w, k=k)).lower(x, w).as_text()
        return re.sub(r'backend_config = "\d+"', "", program)  # The address of our callback.

    assert text(1.0) == text(1.0) != text(2.0)


@case
def the_manual():
    if not hasattr(jax, "set_mesh"):
        pytest.skip("this JAX has no explicit mesh axes")
    exec(manual_examples("JAX"), {})


@pytest.mark.skipif(not TAKES_A_RULE, reason="this JAX takes no sharding rule, so ops gather")
@pytest.mark.parametrize("rare", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_cases(rare, tmp_path):
    names = [name for name in CASES if name.startswith(RARE) == rare]
    path = tmp_path / "report.json"
    flags = f"--xla_force_host_platform_device_count={DEVICES}"
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": flags}
    subprocess.run([sys.executable, __file__, path, *names], env=environment, check=True)
    check_report(path)


if __name__ == "__main__":
    run_cases(CASES, sys.argv[2:] or CASES, sys.argv[1])
