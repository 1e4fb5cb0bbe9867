"""The order of a tensor's axes in memory. Sizes and strides may be symbols."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from ..._core.definition import Definition
from ..._core.runner import CACHE_SIZE


def of_models(op: Definition, inputs: Sequence[Any]) -> list[int]:
    """The orders of the inputs that an output is `like`, one after another."""
    return [axis for model in _models(op) for axis in _order(inputs[model].stride())]


def by_model(op: Definition, inputs: Sequence[Any], orders: Sequence[int]) -> dict[int, list[int]]:
    """Splits what `of_models` gave."""
    rest = iter(orders)
    return {model: [next(rest) for _ in inputs[model].shape] for model in _models(op)}


def dense_strides(shape: Sequence[int], order: Sequence[int] | None) -> tuple[int, ...]:
    """With no order, they are row-major."""
    strides, stride = [0] * len(shape), 1
    for axis in reversed(order or range(len(shape))):
        strides[axis] = stride
        size = shape[axis]
        stride = stride * (max(size, 1) if isinstance(size, int) else torch.sym_max(size, 1))
    return tuple(strides)


@functools.lru_cache(CACHE_SIZE)
def _models(op: Definition) -> list[int]:
    return sorted({output.like for output in op.outputs if output.like is not None})


def _order(strides: Sequence[int]) -> list[int]:
    """From the outermost axis. As in the library, one with a stride of 0 keeps its place."""
    moving: list[int] = []
    for axis, stride in enumerate(strides):
        if not _is_certain(stride == 0):
            place = len(moving)
            while place and _is_certain(strides[moving[place - 1]] < stride):
                place -= 1
            moving.insert(place, axis)
    rest = iter(moving)
    return [next(rest) if axis in moving else axis for axis in range(len(strides))]


def _is_certain(claim: Any) -> bool:
    """Any order gives the right values, so none is worth a guard on a symbol."""
    if isinstance(claim, bool):
        return claim
    # This loads SymPy, which only those who trace should wait for.
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(claim)
