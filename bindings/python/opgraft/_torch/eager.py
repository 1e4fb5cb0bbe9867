"""The short cut round PyTorch's dispatcher, and the choice of when to take it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor, is_grad_enabled
from torch.compiler import is_dynamo_compiling
from torch.overrides import has_torch_function

from .._call import Attributes
from .._definition import Definition
from .._options import Options, current_options
from . import backward, registered, registered_autograd, registered_vmap
from .descriptions import Unread
from .launch import run
from .private import (
    dispatch_mode_count,
    has_memory,
    is_in_forward_mode,
    is_jit_tracing,
    is_transformed,
)

_Method: TypeAlias = Callable[..., Sequence[Tensor]]

_PLAIN = {Tensor, torch.nn.Parameter, Unread}

registered_autograd.register()
registered_vmap.register()


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, call: tuple[backward.Tape, Attributes, list[Tensor]], *inputs: Any
    ) -> tuple[Tensor, ...]:
        """Only records: the outputs have been computed."""
        tape, attributes, outputs = call
        backward.record(ctx, tape, attributes, (*inputs, *outputs))
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        is_plain = all(each is None or has_memory(each) for each in cotangents)
        return None, *backward.gradients(ctx, cotangents, call if is_plain else registered.call)


# Function.apply adds only what torch.func needs, which takes as long as a launch.
_record: _Method = super(torch.autograd.Function, _Function).apply


def call(
    op: Definition, inputs: Sequence[Any], attributes: Attributes, options: Options | None = None
) -> Sequence[Tensor]:
    """With no options, it has the current ones."""
    if is_dynamo_compiling():
        # After a break in its graph, Dynamo tries each frame of the binding in turn.
        disable: Callable[[_Method], _Method] = torch.compiler.disable
        return disable(call)(op, inputs, attributes, options)

    # Each of these would miss the short cut, and give a wrong answer without a word.
    if (
        is_transformed()
        or dispatch_mode_count()
        or is_in_forward_mode()
        or is_jit_tracing()
        or has_torch_function(inputs)
        or inputs[0].is_meta
    ):
        return registered.call(op, inputs, attributes, options)
    for tensor in inputs:
        if type(tensor) not in _PLAIN:
            return registered.call(op, inputs, attributes, options)

    options = options or current_options()
    prepared, outputs = run(op, inputs, attributes, options, is_grad_enabled())
    if prepared.tape is None:
        return outputs
    return _record((prepared.tape, attributes, outputs), *inputs)
