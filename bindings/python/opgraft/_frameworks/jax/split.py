"""Chooses how a call is cut over a mesh, from how its tensors are sharded."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..._core.cuts import SUM, WHOLE, Cut
from ..._core.definition import Definition
from ..._core.layout import Layout
from .mesh import Names, Spec, names_in


class Piece(NamedTuple):
    """What one device has of a tensor."""

    layout: Layout
    spec: Spec
    summed: Names  # Along these, each device has one term of it.
    repeated: Names  # Along these the call is cut, and this tensor is not.


class Split(NamedTuple):
    inputs: list[Piece]
    outputs: list[Piece]


def split(
    op: Definition,
    cuts: Sequence[Cut],
    layouts: Sequence[Layout],
    specs: Sequence[Spec | None],
    mesh_shape: Mapping[Any, int],
) -> Split:
    """`layouts` and `specs` are of the inputs and then the outputs. A spec is None if unknown."""
    count = len(op.inputs)

    def cost_of_moving(at: int) -> tuple[bool, int]:
        return at < count and op.inputs[at].is_read, math.prod(layouts[at].shape)

    # Where tensors disagree, the largest that is read stays as it is.
    chosen: dict[tuple[int, ...], Names] = {}
    used: Names = ()
    for at in sorted(range(len(layouts)), key=cost_of_moving, reverse=True):
        for axes in (cut.inputs + cut.outputs for cut in cuts):
            if (spec := specs[at]) is None or axes[at] in (WHOLE, SUM):
                continue
            free = tuple(name for name in names_in(spec[axes[at]]) if name not in used)
            names = chosen.get(axes, ()) + free
            # Every device runs one program, so the pieces must be of one length.
            if free and layouts[at].shape[axes[at]] % _count(names, mesh_shape) == 0:
                chosen[axes], used = names, used + free

    pieces = [
        _piece(layout, [(axes[at], names) for axes, names in chosen.items()], mesh_shape)
        for at, layout in enumerate(layouts)
    ]
    return Split(pieces[:count], pieces[count:])


def _count(names: Names, mesh_shape: Mapping[Any, int]) -> int:
    return math.prod(mesh_shape[name] for name in names)


def _piece(
    layout: Layout, cuts: Sequence[tuple[int, Names]], mesh_shape: Mapping[Any, int]
) -> Piece:
    def along(axis: int) -> Names:
        return tuple(name for at, names in cuts if at == axis for name in names)

    by_axis = list(map(along, range(len(layout.shape))))
    shape = (n // _count(names, mesh_shape) for n, names in zip(layout.shape, by_axis, strict=True))
    spec = tuple(names[0] if len(names) == 1 else names or None for names in by_axis)
    return Piece(Layout.dense(layout.dtype, tuple(shape)), spec, along(SUM), along(WHOLE))
