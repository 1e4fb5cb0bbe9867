"""Runs an op on the memory of plain tensors, unseen by PyTorch."""

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, get_num_threads

from ..._core.call import Attributes, Call, Fixed
from ..._core.definition import Definition
from ..._core.keeping import forward_for
from ..._core.options import Options
from ..._core.runner import CACHE_SIZE, cuda_runner, host_runner
from ..._errors import ArgumentError
from .backward import tape_for
from .descriptions import TO_TORCH, common_device, layout_of, not_strided
from .private import (
    Allocate,
    allocator,
    current_gpu,
    current_stream,
    is_deterministic,
    public_allocator,
)


def _lacks_memory(tensor: Tensor, what: str) -> ArgumentError:
    return ArgumentError(
        f"{what} has elements outside its storage, which was resized to "
        f"{tensor.untyped_storage().nbytes()} bytes"
    )


def _reach(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The elements from a tensor's first to its last. No stride of PyTorch's is negative."""
    last: int = sum(map(operator.mul, shape, strides)) - sum(strides)
    return last + 1


def check_storage(x: Tensor, what: str) -> None:
    count = x.numel()
    reach = count if x.is_contiguous() else _reach(x.shape, x.stride())
    if count and (x.storage_offset() + reach) * x.itemsize > x.untyped_storage().nbytes():
        raise _lacks_memory(x, what)


def _without_negation(op: Definition, inputs: Sequence[Any], at: int) -> list[Any]:
    """With a copy of one input, which PyTorch would make without a look at its storage's size."""
    check_storage(inputs[at], op.input_labels[at])
    return [*inputs[:at], inputs[at].resolve_neg(), *inputs[at + 1 :]]


@functools.lru_cache(CACHE_SIZE)
def _place(
    op: Definition, *devices: torch.device
) -> tuple[torch.device, int | None, bool, Allocate]:
    """The inputs' device, its index if it is a GPU, whether there are others, and its allocator."""
    device = common_device(op, devices)
    if device.type == "meta":
        raise not_strided(op.label(op.input_names[0]))
    gpu = device.index if device.type == "cuda" else None
    return device, gpu, gpu is not None and torch.cuda.device_count() > 1, allocator(device)


class Prepared:
    """All that calls with the same descriptions have in common, so that each does little.

    `facts` has five items for each input: its description, and whether to record its gradient.
    """

    def __init__(
        self, op: Definition, fixed: Fixed, options: Options, deterministic: bool, *facts: Any
    ) -> None:
        inputs = [facts[at : at + 4] for at in range(0, len(facts), 5)]
        device, self.gpu, self.has_other_gpus, self.allocate = _place(op, *facts[3::5])
        self.device = device
        layouts = list(map(layout_of, inputs, op.input_labels))
        wrt = tuple(itertools.compress(op.input_names, facts[4::5]))
        chosen = options._replace(deterministic=True) if deterministic else options
        call = Call(forward_for(op, wrt, chosen), layouts, fixed, chosen)
        self.runner = host_runner(call) if self.gpu is None else cuda_runner(call, self.gpu)
        self.outputs = [
            (TO_TORCH[dtype], shape, steps, device) for dtype, shape, steps in self.runner.outputs
        ]
        # For each input that has elements to read: its position, the size of an element, and the
        # bytes from its first element to its end.
        self.reads = [
            (at, dtype.itemsize, _reach(shape, strides) * dtype.itemsize)
            for at, (dtype, shape, strides, _) in enumerate(inputs)
            if op.inputs[at].is_read and 0 not in shape
        ]
        self.tape = tape_for(op, wrt, options, [*inputs, *self.outputs])


_prepare = functools.lru_cache(CACHE_SIZE)(Prepared)


def run(
    op: Definition, inputs: Sequence[Any], attributes: Attributes, options: Options, recording: bool
) -> tuple[Prepared, tuple[Tensor, ...]]:
    """An input may be `Unread`. Unless `recording`, no input needs a gradient.

    If one does, the outputs are followed by the values that are kept for it.
    """
    # One function with plain loops, since every call pays for it, and a comprehension is a call.
    fixed, reals = attributes
    key: tuple[Any, ...] = op, fixed, options, is_deterministic()
    addresses: list[int] = []
    try:
        for tensor in inputs:
            if tensor.is_neg():
                inputs = _without_negation(op, inputs, len(addresses))
                tensor = inputs[len(addresses)]
            needs_gradient = recording and tensor.requires_grad
            key += tensor.dtype, tensor.shape, tensor.stride(), tensor.device, needs_gradient
            addresses.append(tensor.data_ptr())
    except RuntimeError as error:
        raise not_strided(op.label(op.input_names[len(addresses)])) from error

    prepared = _prepare(*key)
    # A storage can shrink under its views, as those of FSDP's parameters do between uses.
    for at, itemsize, reach in prepared.reads:
        tensor = inputs[at]
        if tensor.storage_offset() * itemsize + reach > tensor.untyped_storage().nbytes():
            raise _lacks_memory(tensor, op.input_labels[at])
    runner, gpu, allocate = prepared.runner, prepared.gpu, prepared.allocate
    if prepared.has_other_gpus and gpu != current_gpu():
        allocate = public_allocator(prepared.device)
    outputs: tuple[Tensor, ...] = ()
    for dtype, shape, strides, _ in prepared.outputs:
        output = allocate(shape, strides, dtype)
        outputs += (output,)
        addresses.append(output.data_ptr())
    # The workspace and the copies may be freed while a kernel is still queued: PyTorch gives their
    # memory only to later work on the same stream.
    scratch = 0
    if runner.workspace_size:
        workspace = allocate((runner.workspace_size,), (1,), torch.uint8)
        scratch = workspace.data_ptr()
    if gpu is None:
        runner.run(addresses, reals, scratch, 0, get_num_threads())
    else:
        runner.run(addresses, reals, scratch, current_stream(gpu))
    return prepared, outputs
