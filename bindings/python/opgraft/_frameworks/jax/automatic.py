"""Calls in a program for several devices, where XLA decides how each array is sharded.

The op's cuts become a rule by which XLA propagates shardings. When it has done so, it asks us what
each device runs.
"""

import dataclasses
import hashlib
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.experimental import xla_metadata
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import Mesh, NamedSharding

from ..._core.call import Call
from ..._core.cuts import Cut, cuts_of
from ..._core.layout import SPELLINGS, Layout
from ..._core.library import lib
from .mesh import Spec, outside_any_mesh, partition_spec
from .split import Piece, Split, split

Run = Callable[[Sequence[Layout], Sequence[Layout], Sequence[Any]], Sequence[Any]]
"""Makes the call on one device, from the layouts of its inputs and outputs, and its operands."""

_partitioned: Any = custom_partitioning
TAKES_A_RULE = "sharding_rule" in inspect.signature(_partitioned.def_partition).parameters


def with_devices(ctx: Any) -> Any:
    """`ctx` as `custom_partitioning` needs it, or None if XLA is not to cut this call.

    JAX gives the devices only to primitives that it lists, and then refuses any program with an
    abstract mesh or two meshes. Only their number matters here, so any will do.
    """
    module = ctx.module_context
    count = getattr(module.axis_context, "num_devices", 1)  # It has none under shard_map.
    # An exported program must run where our callbacks are not.
    if count == 1 or module.lowering_parameters.for_export or not TAKES_A_RULE:
        return None
    devices = tuple(jax.devices(module.backend)[:count])
    if len(devices) < count:
        return None
    axes = dataclasses.replace(module.axis_context, device_assignment=devices)
    return ctx.replace(module_context=module.replace(axis_context=axes))


def partitioned(
    ctx: Any, run: Run, call: Call, outputs: Sequence[Layout], key: str, operands: Sequence[Any]
) -> Any:
    """`operands` are the inputs that the op reads, and perhaps the words of its real attributes.

    `key` tells this call from any other with the same types.
    """
    op, cuts = call.definition, cuts_of(call)
    read = [at for at, each in enumerate(op.inputs) if each.is_read]
    devices = ctx.module_context.axis_context.device_assignment

    def choose(given: Sequence[Any], results: Sequence[Any]) -> tuple[Mesh, Split]:
        mesh, found = _decode(devices, [*given[: len(read)], *results])
        at = [*read, *range(len(op.inputs), len(op.inputs) + len(results))]
        layouts, spec_at = [*call.inputs, *outputs], dict(zip(at, found, strict=True))
        specs = list(map(spec_at.get, range(len(layouts))))
        return mesh, split(op, cuts, layouts, specs, mesh.shape)

    def shardings(mesh: Mesh, specs: Sequence[Spec]) -> tuple[NamedSharding, ...]:
        return tuple(NamedSharding(mesh, partition_spec(spec)) for spec in specs)

    def infer(_: Any, given: Sequence[Any], __: Any) -> Any:
        """In place of the rule, for the partitioner that came before Shardy."""
        mesh, chosen = choose(given, ())
        return shardings(mesh, [each.spec for each in chosen.outputs])

    def partition(_: Any, given: Sequence[Any], results: Sequence[Any]) -> Any:
        mesh, chosen = choose(given, results)
        taken = [chosen.inputs[at].spec for at in read] + [()] * (len(given) - len(read))
        return (
            mesh,
            lambda *pieces: _on_one_device(run, chosen, pieces[: len(operands)]),
            shardings(mesh, [each.spec for each in chosen.outputs]),
            shardings(mesh, taken),
        )

    whole = _partitioned(lambda *each: tuple(run(call.inputs, outputs, each[: len(operands)])))
    arrays = operands or [np.False_]  # A rule cannot say that there are none.
    rule = _rule(cuts, read, [x.ndim for x in arrays], [len(y.shape) for y in outputs])
    whole.def_partition(partition, infer, decode_shardings=False, sharding_rule=rule)
    # JAX's persistent cache sees the program before it is cut, when the op is not yet in it.
    digest = hashlib.sha256(key.encode()).hexdigest()
    with xla_metadata.set_xla_metadata(opgraft=digest):  # type: ignore[no-untyped-call]
        return whole(*arrays)


def _on_one_device(run: Run, chosen: Split, operands: Sequence[Any]) -> tuple[Any, ...]:
    def is_widened(piece: Piece) -> bool:
        """Halves are added in f32 and rounded once, as they are on one device."""
        return bool(piece.summed) and piece.layout.dtype in (lib.OG_F16, lib.OG_BF16)

    def finished(piece: Piece, y: Any) -> Any:
        y = lax.psum(y, piece.summed) if piece.summed else y  # type: ignore[no-untyped-call]
        return y.astype(SPELLINGS[piece.layout.dtype]) if is_widened(piece) else y

    outputs = [
        each.layout._replace(dtype=lib.OG_F32) if is_widened(each) else each.layout
        for each in chosen.outputs
    ]
    with outside_any_mesh():  # The user's would put its own shardings in the code of one device.
        results = run([each.layout for each in chosen.inputs], outputs, operands)
        return tuple(map(finished, chosen.outputs, results))


def _rule(
    cuts: Sequence[Cut], read: Sequence[int], operands: Sequence[int], results: Sequence[int]
) -> str:
    """As for einsum, such as "c0 w0, w1 -> c0". `operands` and `results` are their ranks."""
    unshared = (f"w{number}" for number in itertools.count())

    def factors(rank: int, axes: Sequence[int]) -> str:
        shared = {axis: f"c{number}" for number, axis in enumerate(axes)}
        return " ".join(shared.get(axis) or next(unshared) for axis in range(rank))

    inputs = [[cut.inputs[at] for cut in cuts] for at in read] + [[]]
    outputs = [[cut.outputs[at] for cut in cuts] for at in range(len(results))]
    left, right = map(factors, operands, inputs), map(factors, results, outputs)
    return f"{', '.join(left)} -> {', '.join(right)}"


def _decode(devices: Sequence[Any], arrays: Sequence[Any]) -> tuple[Mesh, list[Spec]]:
    """A mesh for the shardings of these arrays, and their specs. XLA knows only tiles of devices.

    A sharding that fits no mesh costs only time, since XLA moves each array to where we ask for it.
    """
    count = len(devices)
    # Where each device's piece starts, along each axis of each array, if all had `count` elements.
    maps = [x.sharding.devices_indices_map((count,) * x.ndim) for x in arrays]
    starts = np.array([[cut.start or 0 for each in maps for cut in each[d]] for d in devices], int)

    def is_an_axis(stride: int, size: int) -> bool:
        """Whether each step along it moves the pieces by the same amount."""
        if count % (stride * size):
            return False
        grid = starts.reshape(count // (stride * size), size, stride, starts.shape[1])
        return bool((np.diff(grid, axis=1) == starts[stride]).all())

    sizes: dict[str, int] = {}
    steps: dict[str, Any] = {}
    stride = 1
    while stride < count:
        name, rest = f"opgraft_{stride}", count // stride
        size = next((size for size in range(rest, 1, -1) if is_an_axis(stride, size)), None)
        sizes[name] = size or rest
        steps[name] = starts[stride] * bool(size)
        stride *= sizes[name]

    def names_along(column: int) -> tuple[str, ...]:
        moving = (name for name in steps if steps[name][column] > 0)
        return tuple(sorted(moving, key=lambda name: -steps[name][column]))

    columns = itertools.count()
    specs = [tuple(names_along(next(columns)) for _ in x.shape) for x in arrays]
    names = list(reversed(sizes))
    return Mesh(np.reshape(devices, [sizes[name] for name in names]), names), specs
