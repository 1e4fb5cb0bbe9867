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
from ..._core.options import Options
from ..._core.runner import CACHE_SIZE, cuda_runner, host_runner
from ..._errors import ArgumentError
from .backward import tape_for
from .descriptions import TO_TORCH, common_device, layout_of, not_strided
from .private import (
    Allocate,
    Check,
    allocator,
    check_for,
    current_gpu,
    current_stream,
    is_deterministic,
    matmul_precision,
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

    `facts` has five items for each input: its description, and whether it requires a gradient.
    """

    def __init__(
        self,
        op: Definition,
        fixed: Fixed,
        options: Options,
        deterministic: bool,
        precision: str,
        recording: bool,
        *facts: Any,
    ) -> None:
        inputs = [facts[at : at + 4] for at in range(0, len(facts), 5)]
        device, self.gpu, self.has_other_gpus, self.allocate = _place(op, *facts[3::5])
        self.device = device
        layouts = list(map(layout_of, inputs, op.input_labels))
        wrt = tuple(itertools.compress(op.input_names, facts[4::5])) if recording else ()
        chosen = options.with_framework_settings(deterministic, precision == "tf32")
        call = Call(op.for_gradient(wrt, chosen.deterministic), layouts, fixed, chosen)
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
        self.fits: Check | None = None  # It takes tensors to make, so the first call does that.


_prepare = functools.lru_cache(CACHE_SIZE)(Prepared)


def _prepare_for(inputs: Sequence[Any], *key: Any) -> Prepared:
    """`key` has the arguments of `Prepared` that come before the facts."""
    for x in inputs:
        key += x.dtype, x.shape, x.stride(), x.device, x.requires_grad
    prepared = _prepare(*key)
    prepared.fits = prepared.fits or check_for(inputs)
    return prepared


@functools.lru_cache(CACHE_SIZE)
def _latest(*key: Any) -> list[Any]:
    """A cell for the latest `Prepared` with some settings, and some size of the first input."""
    return [None]


def run(
    op: Definition, inputs: Sequence[Any], attributes: Attributes, options: Options, recording: bool
) -> tuple[Prepared, tuple[Tensor, ...]]:
    """An input may be `Unread`. Unless `recording`, no input needs a gradient.

    If one does, the outputs are followed by the values that are kept for it.
    """
    # One function with plain loops, since every call pays for it, and a comprehension is a call.
    fixed, reals = attributes
    addresses: list[int] = []
    try:
        for tensor in inputs:
            if tensor.is_nested:
                raise RuntimeError("a nested tensor has an address, but no sizes")
            addresses.append(tensor.data_ptr())
    except RuntimeError as error:
        raise not_strided(op.input_labels[len(addresses)]) from error

    # Checking a guess takes a fraction of the time that describing the inputs does.
    deterministic, precision = is_deterministic(), matmul_precision()
    latest = _latest(op, fixed, options, deterministic, precision, recording, inputs[0].numel())
    prepared = latest[0]
    if prepared is None or not prepared.fits(*inputs):
        for at, tensor in enumerate(inputs):
            if tensor.is_neg():
                return run(op, _without_negation(op, inputs, at), attributes, options, recording)
        prepared = latest[0] = _prepare_for(
            inputs, op, fixed, options, deterministic, precision, recording
        )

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
