"""The shapes and types of an op's outputs, for frameworks that trace with unknown sizes.

Nothing is checked here but ranks. The library checks a call when it runs, and if all its sizes are
known, `Call.infer` does so at once.
"""

import functools
import math
import re
from collections.abc import Sequence
from types import CodeType
from typing import Any, TypeAlias

from ._call import Fixed
from ._definition import Definition, Output
from ._errors import ArgumentError
from ._library import lib

Size: TypeAlias = Any
"""An int, a symbol that does arithmetic as one does, or None for one of which nothing is known."""

# An extent is an expression of the language, whose operators are Python's. These are its words.
_TOKENS = re.compile(
    r'"(?:[^"\\]|\\.)*"|\d[\w.]*|(?P<name>[^\s\d"(),!%&*+\-/<=>^|][^\s(),]*)(?P<call>\()?',
    re.ASCII,  # A name may start with a digit of another script.
)
_KEYWORDS = {"if", "else", "and", "or", "not"}
_CONSTANTS = {"true": True, "false": False, "pi": math.pi, "inf": math.inf, "nan": math.nan}
_FUNCTIONS = {
    **vars(math),
    **{function.__name__: function for function in (abs, int, max, min, round)},
    "real": float,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "sign": lambda x: (x > 0) - (x < 0),
}


def output_dtypes(op: Definition, inputs: Sequence[int]) -> list[int]:
    """Types are `og_dtype`s."""
    arithmetic = lib.OG_F64 if lib.OG_F64 in inputs else lib.OG_F32
    plain = {lib.OG_TYPE_BOOL: lib.OG_BOOL, lib.OG_TYPE_INT: lib.OG_I64}
    return [
        plain.get(output.type, arithmetic) if output.dtype_of is None else inputs[output.dtype_of]
        for output in op.outputs
    ]


def output_shapes(
    op: Definition, inputs: Sequence[Sequence[Size]], fixed: Fixed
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
        extents = tuple(_evaluate(op, extent, known) for extent in output.extents)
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


@functools.cache
def _as_python(extent: str) -> tuple[CodeType, tuple[str, ...]]:
    """The extent over `values[i]`, since a name may be one of Python's keywords, and the names."""
    names: list[str] = []

    def respell(token: re.Match[str]) -> str:
        name = token["name"]
        if name is None or name in _KEYWORDS:
            return token[0]
        if token["call"]:
            return f"functions[{name!r}]("
        names.append(name)
        return f"values[{len(names) - 1}]"

    return compile(_TOKENS.sub(respell, extent), "<extent>", "eval"), tuple(names)


def _evaluate(op: Definition, extent: str, known: dict[str, Size]) -> Size:
    code, names = _as_python(extent)
    given = _CONSTANTS | known
    for name in names:
        if name not in given:
            raise ArgumentError(f"{op.label(name)} has no default, and was not given")
    values = [given[name] for name in names]
    if any(value is None for value in values):
        return None
    size = eval(code, {"__builtins__": {}, "functions": _FUNCTIONS, "values": values})
    return int(size) if isinstance(size, bool) else size
