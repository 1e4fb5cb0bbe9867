"""A call as arguments of the operator.

Exported programs are saved with these, so every later version must read them. They hold the op
itself, which is why another process can run such a program, and why no cache of PyTorch's can
confuse two ops.
"""

import base64
import functools
import json
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ..._core.call import Attributes
from ..._core.definition import Definition
from ..._core.options import Options
from ..._core.runner import CACHE_SIZE

SCHEMA = "(Tensor[] inputs, str op, str settings, SymInt[] ints, float[] reals, int[] orders)"


class Invocation(NamedTuple):
    """All of a call but its inputs."""

    op: Definition
    attributes: Attributes
    options: Options | None  # None for those that are in force when it runs.
    orders: Sequence[int]
    """The memory order of each input that an output follows, as its axes from the outermost.

    A tracer relies on the strides of the outputs, but is free to change those of the inputs."""


def encode(invocation: Invocation) -> tuple[Any, ...]:
    op, (fixed, reals), options, orders = invocation
    # Ints stand apart, where they can be symbols.
    attributes, ints = {}, []
    for name, kind, value in fixed:
        is_int = kind is int or kind is torch.SymInt
        attributes[name] = None if is_int else value
        ints += [value] if is_int else []
    chosen = options and {
        "deterministic": options.deterministic,
        "backend": options.backend,
        "device": options.device,
        "check_nan": options.check_nan,
        "precision": options.precision,
    }
    settings = json.dumps({"attributes": attributes, "options": chosen})
    return word_for(op), settings, ints, [float(real) for real in reals], list(orders)


def decode(
    op: str, settings: str, ints: Sequence[int], reals: Sequence[float], orders: Sequence[int]
) -> Invocation:
    attributes, options = _read_settings(settings)
    rest = iter(ints)
    fixed = tuple(
        (name, int, next(rest)) if value is None else (name, type(value), value)
        for name, value in attributes.items()
    )
    return Invocation(op_for(op), (fixed, reals), options, orders)


@functools.lru_cache(CACHE_SIZE)
def _read_settings(settings: str) -> tuple[dict[str, object], Options | None]:
    read = json.loads(settings)
    chosen = read["options"]
    options = chosen and Options(**chosen)
    return read["attributes"], options


@functools.lru_cache(CACHE_SIZE)
def word_for(op: Definition) -> str:
    """Tracers paste it into the code and the comments that they generate, so it is one word."""
    return f"{op.name}:{base64.b64encode(zlib.compress(op.recipe.encode())).decode()}"


@functools.lru_cache(CACHE_SIZE)
def op_for(word: str) -> Definition:
    return restore(zlib.decompress(base64.b64decode(word.partition(":")[2])).decode())


restore = functools.lru_cache(CACHE_SIZE)(Definition.from_recipe)
