"""The derivatives of the operator, each of which calls it again with a derived op.

The public ways are wrong under some transformation: `register_autograd` gives zeros in forward
mode, and an `autograd.Function` around the operator gives zeros under `compile(func.grad(f))` and
is lost by `export`. So this is an autograd kernel such as PyTorch's own operators have.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ..._core.definition import Definition
from ..._core.options import current_options
from ..._core.runner import CACHE_SIZE
from . import backward, dtensors, private, registered
from .encoding import Invocation, decode, word_for
from .profiling import named_function
from .registered import LIBRARY, OPERATOR


def _needing_gradients(op: Definition, inputs: Sequence[Tensor]) -> tuple[str, ...]:
    return tuple(name for name, x in zip(op.input_names, inputs, strict=True) if x.requires_grad)


def _record(
    ctx: Any, invocation: Invocation, inputs: Sequence[Tensor], results: Sequence[Tensor]
) -> None:
    """`results` are the outputs, and then any kept values."""
    op, attributes, options, _ = invocation
    wrt = _needing_gradients(op, inputs)
    described = [(x.dtype, x.shape, x.stride(), x.device) for x in (*inputs, *results)]
    if tape := backward.tape_for(op, wrt, options or current_options(), described):
        backward.record(ctx, (tape, attributes, tuple(results)), *inputs)


def _for_gradient(invocation: Invocation, inputs: Sequence[Tensor]) -> Definition:
    """The op to run for a call that autograd records."""
    op, (fixed, _), options, _ = invocation
    # Whether a kept value is empty depends on the sizes, so it may put a guard on a symbol.
    sizes = [size for x in inputs for size in x.shape] + [value for *_, value in fixed]
    if not all(map(private.may_guard_on, sizes)):
        return op
    # The op that keeps values may have fewer ways to be cut.
    if dtensors.mesh_among(inputs) is not None:
        return op
    deterministic = (options or current_options()).deterministic or private.is_deterministic()
    return op.for_gradient(_needing_gradients(op, inputs), deterministic)


_forward_mode_was_seen = False


def _is_differentiated(inputs: Sequence[Tensor], in_reverse: bool, forward: bool) -> bool:
    # A graph from Dynamo hides its dual level while it runs, though not while it is traced. So from
    # then on any input may have a tangent, and only applying a Function will tell.
    global _forward_mode_was_seen
    if private.is_in_forward_mode():
        _forward_mode_was_seen = True
    return (forward and _forward_mode_was_seen) or (
        in_reverse and any(x.requires_grad for x in inputs)
    )


class _Dispatch(NamedTuple):
    keys: Any
    arguments: Sequence[Any]
    is_grad_enabled: bool
    is_forward_mode_enabled: bool
    still: set[str]  # Forward mode adds the outputs that no tangent reaches.


def _outputs_left_still(op: Definition, moving: tuple[str, ...]) -> list[str]:
    """Of an op that has others which move."""
    names = op.real_outputs(op.output_names)
    if len(names) == 1 or not any(moves := op.moved_by(moving)):
        return []
    return [name for name, does in zip(names, moves, strict=True) if not does]


def _register_kernel(level: private.SingleLevel) -> None:
    def below_autograd(keys: Any, inputs: Sequence[Tensor], arguments: Sequence[Any]) -> Any:
        below = keys & level.keys_below_autograd
        if below.highestPriorityTypeId() in (level.key.CPU, level.key.CUDA):
            return registered.run(inputs, *arguments)  # As the dispatcher would, but sooner.
        with level.below_autograd():
            return OPERATOR.redispatch(below, inputs, *arguments)

    class OpgraftCall(level.function):  # type: ignore[name-defined, misc]
        @staticmethod
        def forward(ctx: Any, dispatch: _Dispatch, *inputs: Tensor) -> tuple[Tensor, ...]:
            ctx.invocation = invocation = decode(*dispatch.arguments)
            ctx.still = dispatch.still
            op, arguments = invocation.op, dispatch.arguments
            if dispatch.is_grad_enabled:
                arguments = word_for(_for_gradient(invocation, inputs)), *arguments[1:]
            # A Function turns both modes off, but the levels of torch.func below need them.
            with (
                torch.set_grad_enabled(dispatch.is_grad_enabled),
                level.set_forward_mode(dispatch.is_forward_mode_enabled),
            ):
                results = below_autograd(dispatch.keys, inputs, arguments)
            outputs, kept = results[: len(op.outputs)], results[len(op.outputs) :]
            if dispatch.is_grad_enabled:
                # Those levels would send zeros back through the kept values, to meet their slopes.
                _record(ctx, invocation, inputs, [*outputs, *map(Tensor.detach, kept)])
            ctx.set_materialize_grads(False)
            ctx.save_for_forward(*inputs, *op.discrete_outputs(outputs))
            return tuple(outputs)

        @staticmethod
        def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
            return None, *backward.gradients(ctx, cotangents, registered.call)

        @staticmethod
        def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> tuple[Tensor | None, ...]:
            op, attributes, options, _orders = ctx.invocation
            named = zip(op.input_names, tangents, strict=True)
            moving = {name: tangent for name, tangent in named if tangent is not None}
            ctx.still.update(_outputs_left_still(op, tuple(moving)))
            # Outer levels differentiate this call too, but this one must not.
            with level.set_forward_mode(True):
                primals = [forward_ad.unpack_dual(x, level=0).primal for x in ctx.saved_tensors]
                inputs = [*primals, *moving.values()]
                results = iter(registered.call(op.jvp(tuple(moving)), inputs, attributes, options))
            return tuple(next(results) if is_real else None for is_real in op.output_is_real)

    function_for = functools.lru_cache(CACHE_SIZE)(functools.partial(named_function, OpgraftCall))

    def kernel(keys: Any, inputs: Sequence[Tensor], *arguments: Any) -> Sequence[Tensor]:
        modes = torch.is_grad_enabled(), level.is_forward_mode_enabled()
        op = _is_differentiated(inputs, *modes) and decode(*arguments).op
        if not op or not any(op.output_is_real):
            return below_autograd(keys, inputs, arguments)  # type: ignore[no-any-return]
        dispatch = _Dispatch(keys, arguments, *modes, still=set())
        with level.allowed():
            outputs = function_for(op.name).apply(dispatch, *inputs)
        # A Function must give each a tangent, but zeros would meet the slopes of whatever reads it.
        return [
            forward_ad.unpack_dual(output, level=0).primal if name in dispatch.still else output
            for name, output in zip(op.output_names, outputs, strict=True)
        ]

    LIBRARY.impl("call", kernel, "Autograd", with_keyset=True)


def _register_reverse_mode_only() -> None:
    """For a PyTorch that has renamed what the kernel needs. It refuses `torch.func.grad` itself."""

    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
        tensors, *arguments = inputs
        # To PyTorch an empty list is one of tensors, and needs a list of gradients.
        ctx.no_gradients = [[] if each == [] else None for each in arguments]
        _record(ctx, decode(*arguments), tensors, output)

    def differentiate(ctx: Any, cotangents: Sequence[Tensor | None]) -> tuple[Any, ...]:
        return backward.gradients(ctx, cotangents, registered.call), *ctx.no_gradients

    torch.library.register_autograd(
        OPERATOR, differentiate, setup_context=setup_context, lib=LIBRARY
    )


def register() -> None:
    if private.single_level:
        _register_kernel(private.single_level)
    else:
        _register_reverse_mode_only()
