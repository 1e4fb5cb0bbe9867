"""Descriptions of tensors, in the library's terms."""

import functools
import itertools
import math
import re
from typing import NamedTuple

from .._errors import ArgumentError
from .library import CData, create, ffi, from_c, lib

DTYPES: dict[str, int] = {
    from_c(lib.og_dtype_name(dtype)): dtype
    for dtype in itertools.takewhile(lib.og_dtype_name, itertools.count())
}
"""Each `og_dtype` by its name, such as "f32"."""

_KINDS = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat"}

SPELLINGS: dict[int, str] = {
    dtype: re.sub(r"^\D+(?=\d)", lambda kind: _KINDS[kind[0]], name)
    for name, dtype in DTYPES.items()
}
"""What array libraries call each `og_dtype`, such as "float32"."""


_BY_SPELLING = {spelling: dtype for dtype, spelling in SPELLINGS.items()}


def unknown_dtype(dtype: object, what: str) -> ArgumentError:
    """`what` names the array."""
    return ArgumentError(f"{what} must hold bools, ints or reals of 16 to 64 bits, but got {dtype}")


def dtype_spelt(spelling: str, what: str) -> int:
    """The inverse of SPELLINGS. `what` names the array in an error."""
    if spelling not in _BY_SPELLING:
        raise unknown_dtype(spelling, what)
    return _BY_SPELLING[spelling]


class Layout(NamedTuple):
    dtype: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements.

    @staticmethod
    def dense(dtype: int, shape: tuple[int, ...]) -> "Layout":
        """Row-major."""
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return Layout(dtype, shape, strides)

    @staticmethod
    def parse(text: str, what: str) -> "Layout":
        """A row-major tensor from text such as "f32[1024,3]" or "f32[?,3]".

        `what` names it in an error.
        """
        length = r"(?:\d+|\?)"
        match = re.fullmatch(rf"\s*(\w+)\s*\[\s*({length}(?:\s*,\s*{length})*)?\s*\]\s*", text)
        if match is None or match[1] not in DTYPES:
            raise ArgumentError(
                f"{what} must be described like 'f32[1024,3]', with one of the types "
                f"{', '.join(DTYPES)}, but got {text!r}"
            )
        sizes = re.findall(length, match[2] or "")
        shape = tuple(lib.OG_ANY_LENGTH if size == "?" else int(size) for size in sizes)
        if math.prod(max(size, 1) for size in shape) >= 2**63:
            raise ArgumentError(f"{what} must have fewer than 2**63 elements, but got {text!r}")
        return Layout.dense(DTYPES[match[1]], shape)

    @staticmethod
    def from_c(tensor: CData) -> "Layout":
        rank = lib.og_tensor_rank(tensor)
        shape, strides = lib.og_tensor_shape(tensor), lib.og_tensor_strides(tensor)
        return Layout(lib.og_tensor_dtype(tensor), tuple(shape[0:rank]), tuple(strides[0:rank]))

    def to_c(self) -> CData:
        return _tensor_for(self)


# A new seed or position at every call makes a new plan, from the same layouts.
@functools.lru_cache(256)
def _tensor_for(layout: Layout) -> CData:
    dtype, shape, strides = layout
    given = ffi.NULL if lib.OG_ANY_LENGTH in shape else strides
    return create("og_tensor", lib.og_tensor_create, dtype, len(shape), shape, given)
