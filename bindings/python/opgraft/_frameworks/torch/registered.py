"""The operator `opgraft::call`, which runs any op, with data or without."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._core.call import Attributes, Call
from ..._core.definition import Definition
from ..._core.options import Options, current_options
from ..._core.shapes import Shapes
from ..._errors import UnsupportedError
from . import dtensors, launch, memory_order, private
from .descriptions import TO_TORCH, Description, Unread, common_device, layout_of
from .encoding import SCHEMA, Invocation, decode, encode
from .profiling import run_in_named_range

LIBRARY = torch.library.Library("opgraft", "FRAGMENT")

# Any strides would do, but a model's author chose these, and they spare the stand-ins a copy.
KEEP_STRIDES = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
LIBRARY.define(f"call{SCHEMA} -> Tensor[]", tags=(KEEP_STRIDES, torch.Tag.pt2_compliant_tag))
OPERATOR = torch.ops.opgraft.call.default


def call(
    op: Definition, inputs: Sequence[Any], attributes: Attributes, options: Options | None = None
) -> list[Tensor]:
    """An input may be `Unread`. With no options, it has the current ones."""
    invocation = invocation_of(op, inputs, attributes, options)
    if (mesh := dtensors.mesh_among(inputs)) is not None:
        inputs = dtensors.sharding().with_stand_ins(op, inputs, attributes[0], mesh)
    outputs: list[Tensor] = OPERATOR(list(map(_as_tensor, inputs)), *encode(invocation))
    return outputs


def invocation_of(
    op: Definition, inputs: Sequence[Any], attributes: Attributes, options: Options | None = None
) -> Invocation:
    # A traced call keeps those that were set for it. If none were, it takes them when it runs.
    if options is None and current_options() != Options():
        options = current_options()
    return Invocation(op, attributes, options, memory_order.of_models(op, inputs))


def _as_tensor(given: Any) -> Any:
    if not isinstance(given, Unread):
        return given
    # For an `empty` with no axes, Inductor would launch a kernel that does nothing.
    return torch.empty(1, dtype=given.dtype, device=given.device)[0].expand(given.shape)


def _check_forward_mode(op: Definition) -> None:
    """The public way to register a derivative would drop the tangents without a word."""
    if private.single_level is None and private.is_in_forward_mode():
        raise UnsupportedError(
            f"{op.name}: forward-mode AD needs a later opgraft with PyTorch {torch.__version__}; "
            "reverse mode works, and op.jvp() is an op"
        )


def run(inputs: Sequence[Tensor], *arguments: Any) -> list[Tensor]:
    op, attributes, options, orders = decode(*arguments)
    _check_forward_mode(op)
    wanted = memory_order.by_output(op, inputs, orders)
    given: list[Any] = list(inputs)
    for declared, order in zip(op.outputs, wanted, strict=True):
        if (model := declared.order_of) is not None and order and not op.inputs[model].is_read:
            x = inputs[model]
            strides = memory_order.dense_strides(x.shape, order)
            given[model] = Unread((x.dtype, x.shape, strides, x.device))
    start = run_in_named_range if private.profiler._is_profiler_enabled else launch.run
    _, outputs = start(op, given, attributes, options or current_options(), recording=False)
    return [
        output if declared.order_of is None else _in_order(output, order)
        for output, declared, order in zip(outputs, op.outputs, wanted, strict=True)
    ]


def _in_order(output: Tensor, order: list[int]) -> Tensor:
    """It copies only if an input comes in another order than the one that was traced."""
    if output.permute(memory_order.for_rank(order, output.ndim)).is_contiguous():
        return output
    strides = memory_order.dense_strides(output.shape, order)
    return output.new_empty_strided(output.shape, strides).copy_(output)


def describe_outputs(inputs: Sequence[Tensor], *arguments: Any) -> list[Description]:
    op, (fixed, _), options, orders = decode(*arguments)
    _check_forward_mode(op)
    device = common_device(op, [x.device for x in inputs])
    layouts = [
        layout_of((x.dtype, x.shape, x.stride(), device), op.label(name))
        for name, x in zip(op.input_names, inputs, strict=True)
    ]
    numbers = [number for x in inputs for number in (*x.shape, *x.stride())]
    if any(isinstance(each, torch.SymInt) for each in numbers + [value for *_, value in fixed]):
        traced = Shapes(op, [x.dtype for x in layouts], [x.shape for x in layouts], fixed)
        dtypes, shapes = traced.dtypes, traced.evaluate()
    else:
        checked = Call(op, layouts, fixed, options or current_options()).infer()
        dtypes, shapes = [each.dtype for each in checked], [each.shape for each in checked]
    wanted = memory_order.by_output(op, inputs, orders)
    return [
        (TO_TORCH[dtype], shape, memory_order.dense_strides(shape, order), device)
        for dtype, shape, order in zip(dtypes, shapes, wanted, strict=True)
    ]


def empty(description: Description) -> Tensor:
    dtype, shape, strides, device = description
    return torch.empty_strided(shape, strides, dtype=dtype, device=device)


def _run_without_data(inputs: Sequence[Tensor], *arguments: Any) -> list[Tensor]:
    return list(map(empty, describe_outputs(inputs, *arguments)))


LIBRARY.impl("call", run, "CompositeExplicitAutograd")
torch.library.register_fake(OPERATOR, _run_without_data, lib=LIBRARY)
