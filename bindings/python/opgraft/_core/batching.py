"""What a framework's `vmap` must do to run an op over one more axis."""

from collections.abc import Sequence
from typing import NamedTuple

from .definition import Definition


class Batching(NamedTuple):
    op: Definition
    input_axes: tuple[int | None, ...]
    """Where each input must have the axis. One that lacks it is to be repeated along it."""
    output_axes: tuple[int, ...]


def batching(op: Definition, ranks: Sequence[int], has_axis: Sequence[bool]) -> Batching:
    """`ranks` are those of the inputs without the axis, which at least one of them has."""
    leading = [rank - each.rank for each, rank in zip(op.inputs, ranks, strict=True)]
    # An output can take its leading dimensions only from an input that has the axis too.
    models = {output.like for output in op.outputs}
    input_axes = tuple(
        leading[i] if has_axis[i] or (each.is_mapped and i in models) else None
        for i, each in enumerate(op.inputs)
    )
    output_axes = tuple(
        leading[output.like] if output.like is not None else max(leading) if output.is_mapped else 0
        for output in op.outputs
    )
    which = [
        name for name, axis in zip(op.input_names, input_axes, strict=True) if axis is not None
    ]
    return Batching(op.batch(tuple(which)), input_axes, output_axes)
