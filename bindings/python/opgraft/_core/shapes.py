"""The types and shapes of an op's outputs, for frameworks that trace with unknown sizes.

The library gives each extent as an expression tree, and this evaluates it on the framework's
symbols. Only types and ranks are checked. The rest is checked when the call runs or, if all its
sizes are known, by `Call.infer`.
"""

import contextlib
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .call import Call, Fixed
from .definition import Definition
from .layout import Layout
from .library import CData, create, ffi, from_c, lib, raise_for
from .options import Options

Size: TypeAlias = Any
"""An int, a symbol that does arithmetic as one does, or None for one of which nothing is known."""

_LONGEST_SHIFT = 62


def _power_of_two(count: Size) -> int:
    if not 0 <= int(count) <= _LONGEST_SHIFT:
        raise OverflowError
    return 1 << int(count)


# These keep a symbol a symbol. A comparison makes the framework assume its answer.
_ON_SYMBOLS: dict[int, Callable[[Size, Size], Size]] = {
    lib.OG_EXTENT_ADD: operator.add,
    lib.OG_EXTENT_SUBTRACT: operator.sub,
    lib.OG_EXTENT_MULTIPLY: operator.mul,
    lib.OG_EXTENT_FLOOR_DIVIDE: operator.floordiv,
    lib.OG_EXTENT_MODULO: operator.mod,
    lib.OG_EXTENT_MIN: min,
    lib.OG_EXTENT_MAX: max,
    lib.OG_EXTENT_LESS: lambda a, b: 1 if a < b else 0,
    lib.OG_EXTENT_EQUAL: lambda a, b: 1 if a == b else 0,
    lib.OG_EXTENT_SHIFT_LEFT: lambda a, b: a * _power_of_two(b),
    lib.OG_EXTENT_SHIFT_RIGHT: lambda a, b: a // _power_of_two(b),
    lib.OG_EXTENT_BIT_AND: operator.and_,
    lib.OG_EXTENT_BIT_OR: operator.or_,
    lib.OG_EXTENT_BIT_XOR: operator.xor,
}


def _broadcast(a: Size, b: Size) -> Size:
    # Comparing a symbol would make a framework assume the answer, so ints go first.
    for size, other in ((a, b), (b, a)):
        if isinstance(size, int):
            return other if size == 1 else size
    return None if a is None or b is None else b if a == 1 else a


def _apply(extent: CData, operands: Sequence[Size]) -> Size:
    if extent.kind == lib.OG_EXTENT_BROADCAST:
        return _broadcast(*operands)
    if any(each is None for each in operands):
        return None
    if extent.kind in _ON_SYMBOLS and not all(isinstance(each, int) for each in operands):
        # The language has an answer for `N // 0`, and older PyTorch has no `^` of symbols.
        with contextlib.suppress(ArithmeticError, TypeError):
            return _ON_SYMBOLS[extent.kind](*operands)
    value = ffi.new("int64_t*")
    raise_for(lib.og_extent_evaluate(extent, [int(each) for each in operands], value))
    return value[0]


class Shapes:
    """The outputs of a call whose sizes and int attributes may each be any `Size`."""

    def __init__(
        self, op: Definition, dtypes: Sequence[int], inputs: Sequence[Sequence[Size]], fixed: Fixed
    ) -> None:
        layouts = [Layout.dense(t, (1,) * len(x)) for t, x in zip(dtypes, inputs, strict=True)]
        definite = tuple(
            (name, kind, value) if isinstance(value, int | float | str) else (name, int, 0)
            for name, kind, value in fixed
        )
        call = Call(op, layouts, definite, Options())
        self._handle = create("og_shapes", lib.og_shapes_create, op.handle, call.pointer)
        outputs = [lib.og_shapes_output(self._handle, at) for at in range(len(op.outputs))]
        self._extents = [[each.extents[axis] for axis in range(each.rank)] for each in outputs]
        self._inputs = inputs
        self._attributes = {name: value for name, _, value in fixed}
        self._known: dict[CData, Size] = {}
        self.dtypes: list[int] = [each.dtype for each in outputs]

    def evaluate(self) -> list[tuple[Size, ...]]:
        return [tuple(map(self._value_of, extents)) for extents in self._extents]

    def copied_axes(self, output: int) -> dict[int, tuple[int, int]]:
        """For each axis of an output whose extent is simply an input's, that input and its axis."""
        return {
            axis: (extent.input, extent.axis)
            for axis, extent in enumerate(self._extents[output])
            if extent.kind == lib.OG_EXTENT_AXIS
        }

    def _value_of(self, extent: CData) -> Size:
        if extent in self._known:
            return self._known[extent]
        operands = [extent.operands[at] for at in range(extent.operand_count)]
        value: Size
        match extent.kind:
            case lib.OG_EXTENT_CONSTANT:
                value = extent.constant
            case lib.OG_EXTENT_AXIS:
                value = self._inputs[extent.input][extent.axis]
            case lib.OG_EXTENT_ATTRIBUTE:
                value = self._attributes[from_c(extent.attribute)]
            case lib.OG_EXTENT_SELECT:
                chosen = self._value_of(operands[0])
                value = None if chosen is None else self._value_of(operands[1 if chosen else 2])
            case _:
                value = _apply(extent, list(map(self._value_of, operands)))
        self._known[extent] = value
        return value
