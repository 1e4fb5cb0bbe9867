"""The outputs of a custom call: their types, the operands that they replace, and their errors."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from ..._core.definition import Definition
from ..._core.layout import Layout
from ..._core.library import lib
from ..._errors import ArgumentError, NanError

# XLA keeps only the text of the handler's error, after a code of its own.
_NAN_MESSAGE = re.compile(r"\S+, line \d+\b.* is NaN.*")


def as_jax_holds(op: Definition, outputs: list[Layout]) -> list[Layout]:
    """Ints are 32 bits wide unless JAX has 64."""
    if jax.dtypes.canonicalize_dtype(np.int64) == np.int64:
        return outputs
    for at, declared in enumerate(op.outputs):
        if declared.dtype == lib.OG_F64:
            raise ArgumentError(f"{op.output_label(at)} is f64, so set jax_enable_x64")
    return [y._replace(dtype=lib.OG_I32) if y.dtype == lib.OG_I64 else y for y in outputs]


def overwrites_of(op: Definition) -> list[int]:
    """Each input goes to the first output that updates it. XLA copies one that is needed later."""
    updated = [output.updates for output in op.outputs]
    return [-1 if x is None or x in updated[:at] else x for at, x in enumerate(updated)]


def aliases_of(op: Definition) -> dict[int, int]:
    """The same, from each operand to its result. Only an input that is read is an operand."""
    return {
        sum(each.is_read for each in op.inputs[:overwritten]): output
        for output, overwritten in enumerate(overwrites_of(op))
        if overwritten >= 0
    }


def awaited(run: Callable[[], Sequence[Any]]) -> Sequence[Any]:
    """Waits for the outputs, so that a NaN is this call's own NanError."""
    try:
        outputs: Sequence[Any] = jax.block_until_ready(run())  # type: ignore[no-untyped-call]
    except (RuntimeError, ValueError) as error:  # Which one depends on JAX's caches.
        if found := _NAN_MESSAGE.search(str(error)):
            raise NanError(found[0]) from None
        raise
    return outputs
