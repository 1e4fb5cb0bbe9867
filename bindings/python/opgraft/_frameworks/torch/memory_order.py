"""The order of a tensor's axes in memory. Sizes and strides may be symbols."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch

from ..._core.definition import Definition, Output
from ..._core.runner import CACHE_SIZE


def of_models(op: Definition, inputs: Sequence[Any]) -> list[int]:
    """The orders of the inputs that an output follows, one after another."""
    return [axis for _, model in _models(op) for axis in _order(inputs[model].stride())]


def by_output(op: Definition, inputs: Sequence[Any], orders: Sequence[int]) -> list[list[int]]:
    """Splits what `of_models` gave: the order of each output's model, or [] if it has none."""
    rest = iter(orders)
    split = {key: list(itertools.islice(rest, len(inputs[key[1]].shape))) for key in _models(op)}
    return [split.get(_model_of(output), []) for output in op.outputs]


def for_rank(order: list[int], rank: int) -> list[int]:
    """An output has its model's order if their ranks agree, and is otherwise row-major."""
    return order if len(order) == rank else list(range(rank))


def dense_strides(shape: Sequence[int], order: list[int]) -> tuple[int, ...]:
    strides, stride = [0] * len(shape), 1
    for axis in reversed(for_rank(order, len(shape))):
        strides[axis] = stride
        size = shape[axis]
        stride = stride * (max(size, 1) if isinstance(size, int) else torch.sym_max(size, 1))
    return tuple(strides)


def _model_of(output: Output) -> tuple[bool, int]:
    """Whether it has a shape of its own, and the input whose order it follows, or -1."""
    return output.like is None, -1 if output.order_of is None else output.order_of


@functools.lru_cache(CACHE_SIZE)
def _models(op: Definition) -> list[tuple[bool, int]]:
    # Those of outputs with their own shapes come last. A program from an earlier version lacks
    # them, and relies on such outputs being row-major.
    return sorted({key for key in map(_model_of, op.outputs) if key[1] >= 0})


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
