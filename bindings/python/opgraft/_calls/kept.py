"""Keeps the arrays of a call for a later gradient, by when they may have changed."""

import functools
from typing import Any

from .._core.definition import Definition, Input
from .._core.library import lib
from .._core.options import Options
from .._errors import ArgumentError
from .._frameworks.adapter import Adapter

_TYPE_SUFFIXES = {lib.OG_TYPE_REAL: "", lib.OG_TYPE_INT: ": int", lib.OG_TYPE_BOOL: ": bool"}


class Kept:
    """The array itself if it cannot change or counts its changes, and otherwise a copy."""

    def __init__(self, adapter: Adapter[Any], array: Any, taken: Input, options: Options) -> None:
        """`taken` is the input of the gradient that the array is for."""
        self._adapter = adapter
        self._version = adapter.version_of(array)
        if taken.is_read and self._version is None:
            snapshot = adapter.snapshot(array)
            if snapshot is None:
                (snapshot,) = adapter.run(_copy(taken.type), [array], ((), ()), options)
            array = snapshot
        self.array = array

    def check_unchanged(self, op: Definition, name: str) -> None:
        if self._version is not None and self._adapter.version_of(self.array) != self._version:
            raise ArgumentError(
                f"{op.name}: {name} was changed in place after the call of pullback, and the "
                "gradient needs its old values; change a clone of it instead"
            )


@functools.cache
def _copy(kind: int) -> Definition:
    suffix = _TYPE_SUFFIXES[kind]
    output = f"y[...]{suffix}" if suffix else "y like x"
    return Definition.from_source(f"op copy(x[...]{suffix}) -> {output} {{ y = x }}".encode(), None)
