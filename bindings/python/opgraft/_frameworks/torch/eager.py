"""The short cut round PyTorch's dispatcher, and the choice of when to take it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor, is_grad_enabled
from torch.compiler import is_dynamo_compiling
from torch.overrides import has_torch_function

from ..._core.call import Attributes
from ..._core.definition import Definition
from ..._core.options import Options, current_options
from ..._core.runner import CACHE_SIZE
from ..._errors import UnsupportedError
from . import backward, registered, registered_autograd, registered_vmap
from .descriptions import Unread, is_strided
from .launch import run
from .private import (
    dispatch_mode_count,
    forward_mode,
    is_jit_tracing,
    is_transformed,
    is_zero_tensor,
    profiler,
)
from .profiling import named_function, run_in_named_range

_Method: TypeAlias = Callable[..., Sequence[Tensor]]

_PLAIN = {Tensor, torch.nn.Parameter, Unread}

registered_autograd.register()
registered_vmap.register()


class _Function(torch.autograd.Function):
    forward = staticmethod(backward.record)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        # The zeros from some of PyTorch's derivatives have no memory outside the dispatcher.
        has_zeros = any(each is not None and is_zero_tensor(each) for each in cotangents)
        return None, *backward.gradients(ctx, cotangents, registered.call if has_zeros else call)


@functools.lru_cache(CACHE_SIZE)
def _recorder(name: str) -> _Method:
    # Function.apply adds only what torch.func needs, which takes as long as a launch.
    apply: _Method = super(torch.autograd.Function, named_function(_Function, name)).apply
    return apply


def is_watched(tensors: Sequence[Any]) -> bool:
    """Whether anything is at work that would miss the short cut, and give a wrong answer."""
    if (
        is_transformed()
        or dispatch_mode_count()
        or forward_mode._current_level >= 0
        or is_jit_tracing()
        or has_torch_function(tensors)
    ):
        return True
    for tensor in tensors:  # noqa: SIM110  Every call pays for this, and a loop is the fastest.
        if type(tensor) not in _PLAIN:
            return True
    return False


def call(
    op: Definition, inputs: Sequence[Any], attributes: Attributes, options: Options | None = None
) -> Sequence[Tensor]:
    """With no options, it has the current ones."""
    if is_dynamo_compiling():
        # After a break in its graph, Dynamo tries each frame of the binding in turn.
        disable: Callable[[_Method], _Method] = torch.compiler.disable
        return disable(call)(op, inputs, attributes, options)

    if is_watched(inputs):
        return registered.call(op, inputs, attributes, options)

    launch = run_in_named_range if profiler._is_profiler_enabled else run
    try:
        prepared, outputs = launch(
            op, inputs, attributes, options or current_options(), is_grad_enabled()
        )
    except UnsupportedError:
        if not all(map(is_strided, inputs)):
            raise
        # It has no memory: a meta tensor, a batch of cotangents, or what has outlived a transform.
        return registered.call(op, inputs, attributes, options)
    if prepared.tape is None:
        return outputs
    return _recorder(op.name)((prepared.tape, attributes, outputs), *inputs)
