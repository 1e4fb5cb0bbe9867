"""The operator under `vmap`."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._core.batching import batching
from . import private, registered
from .encoding import SCHEMA, decode
from .registered import LIBRARY, OPERATOR


def register() -> None:
    LIBRARY.impl("call", _run_in_a_loop, "Batched")
    if private.vmap_level:
        LIBRARY.impl("call", functools.partial(_kernel, private.vmap_level), "FuncTorchBatched")
    else:
        torch.library.register_vmap(
            OPERATOR, lambda _, axes, *arguments: _run_batched(axes[0], *arguments), lib=LIBRARY
        )


def _kernel(vmap: private.VmapLevel, wrapped: Sequence[Tensor], *arguments: Any) -> Any:
    """What `register_vmap` does, except that in PyTorch 2.5 that fails inside another transform."""
    level = vmap.current()
    inputs, axes = zip(*(vmap.unwrap(x, level) for x in wrapped), strict=True)
    with vmap.excluding(vmap.keys(vmap.key.FuncTorchBatched)):
        if all(axis is None for axis in axes):
            return OPERATOR(inputs, *arguments)
        outputs, output_axes = _run_batched(axes, inputs, *arguments)
    return [vmap.wrap(y, axis, level) for y, axis in zip(outputs, output_axes, strict=True)]


def _run_batched(
    axes: Sequence[int | None], inputs: Sequence[Tensor], *arguments: Any
) -> tuple[list[Tensor], list[int]]:
    """One call of the batched op, and where its outputs have the axis."""
    op, attributes, options, _ = decode(*arguments)
    size = next(x.shape[axis] for x, axis in zip(inputs, axes, strict=True) if axis is not None)
    has_axis = [axis is not None for axis in axes]
    ranks = [x.ndim - has for x, has in zip(inputs, has_axis, strict=True)]
    batched, input_axes, output_axes = batching(op, ranks, has_axis)

    def with_axis(x: Tensor, source: int | None, target: int | None) -> Tensor:
        if target is None:
            return x
        if source is None:
            return x.expand(size, *x.shape).movedim(0, target)
        return x.movedim(source, target)

    moved = list(map(with_axis, inputs, axes, input_axes))
    return registered.call(batched, moved, attributes, options), list(output_axes)


def _run_in_a_loop(inputs: Sequence[Tensor], *arguments: Any) -> list[Tensor]:
    """The older `vmap` behind `is_grads_batched`, which loops over an operator that has no list."""
    outputs = _without_lists(len(inputs), len(decode(*arguments).op.outputs))(*inputs, *arguments)
    return [outputs] if isinstance(outputs, Tensor) else list(outputs)


@functools.cache
def _without_lists(input_count: int, output_count: int) -> Any:
    def run(*arguments: Any) -> Any:
        outputs = OPERATOR(arguments[:input_count], *arguments[input_count:])
        return outputs[0] if output_count == 1 else tuple(outputs)

    name = f"call_{input_count}_{output_count}"
    inputs = ", ".join(f"Tensor input{index}" for index in range(input_count))
    outputs = ", ".join(["Tensor"] * output_count)
    LIBRARY.define(f"{name}{SCHEMA.replace('Tensor[] inputs', inputs)} -> ({outputs})")
    LIBRARY.impl(name, run, "CompositeImplicitAutograd")
    return getattr(torch.ops.opgraft, name).default
