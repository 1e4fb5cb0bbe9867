"""The shapes and types of an op's outputs, for frameworks that trace with unknown sizes.

Nothing is checked here but ranks. The library checks a call when it runs, and if all its sizes are
known, `Call.infer` does so at once.
"""

import functools
from collections.abc import Sequence

from ._call import Fixed
from ._definition import Definition, Output
from ._errors import ArgumentError
from ._extents import Size, evaluate
from ._library import lib


def _arithmetic(dtypes: Sequence[int]) -> int:
    return int(lib.OG_F64 if lib.OG_F64 in dtypes else lib.OG_F32)


def output_dtypes(op: Definition, inputs: Sequence[int]) -> list[int]:
    """Types are `og_dtype`s."""
    arithmetic = _arithmetic(inputs)
    plain = {lib.OG_TYPE_BOOL: lib.OG_BOOL, lib.OG_TYPE_INT: lib.OG_I64}
    return [
        plain.get(output.type, arithmetic) if output.dtype_of is None else inputs[output.dtype_of]
        for output in op.outputs
    ]


def output_shapes(
    op: Definition, inputs: Sequence[Sequence[Size]], dtypes: Sequence[int], fixed: Fixed
) -> list[tuple[Size, ...]]:
    leading, own = [], []
    for each, shape in zip(op.inputs, inputs, strict=True):
        extra = len(shape) - each.rank
        if extra < 0 or (extra > 0 and not each.is_mapped):
            wanted = f"at least {each.rank}" if each.is_mapped else each.rank
            raise ArgumentError(
                f"{op.label(each.name)} must have rank {wanted}, but has shape {list(shape)}"
            )
        leading.append(tuple(shape[:extra]))
        own.append(shape[extra:])

    known = op.fixed_defaults | {name: value for name, _, value in fixed}
    for name, (source, axis, excess) in op.sizes.items():
        extent = own[source][axis]
        known[name] = None if extent is None else extent - excess

    def shape_of(output: Output) -> tuple[Size, ...]:
        if output.like is not None:
            return tuple(inputs[output.like])
        extents = tuple(evaluate(op, each, known, _arithmetic(dtypes)) for each in output.extents)
        return (*functools.reduce(_broadcast, leading), *extents) if output.is_mapped else extents

    return [shape_of(output) for output in op.outputs]


def _broadcast(first: tuple[Size, ...], second: tuple[Size, ...]) -> tuple[Size, ...]:
    def joint(a: Size, b: Size) -> Size:
        # Comparing a symbol would make a framework assume the answer, so ints go first.
        for size, other in ((a, b), (b, a)):
            if isinstance(size, int):
                return other if size == 1 else size
        return None if a is None or b is None else b if a == 1 else a

    rank = max(len(first), len(second))
    padded = [(1,) * (rank - len(shape)) + shape for shape in (first, second)]
    return tuple(map(joint, *padded))
