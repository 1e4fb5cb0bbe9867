"""Runs an op on the memory of plain tensors, unseen by PyTorch."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._call import Attributes, Call, Fixed
from .._definition import Definition
from .._options import Options
from .._runner import CACHE_SIZE, cuda_runner, host_runner
from .backward import tape_for
from .descriptions import TO_TORCH, common_device, layout_of, not_strided
from .private import allocator, current_gpu, current_stream, is_deterministic, public_allocator


class Prepared:
    """All that calls with the same descriptions have in common, so that each does little.

    `facts` has five items for each input: its description, and whether to record its gradient.
    """

    def __init__(
        self, op: Definition, fixed: Fixed, options: Options, deterministic: bool, *facts: Any
    ) -> None:
        inputs = [facts[at : at + 4] for at in range(0, len(facts), 5)]
        self.device = device = common_device(op, facts[3::5])
        if device.type == "meta":
            raise not_strided(op.label(op.input_names[0]))
        layouts = list(map(layout_of, inputs, map(op.label, op.input_names)))
        call = Call(
            op, layouts, fixed, options._replace(deterministic=True) if deterministic else options
        )
        self.gpu = device.index if device.type == "cuda" else None
        self.allocate = allocator(device)
        self.runner = host_runner(call) if self.gpu is None else cuda_runner(call, self.gpu)
        self.outputs = [
            (TO_TORCH[dtype], shape, steps, device) for dtype, shape, steps in self.runner.outputs
        ]
        wrt = tuple(itertools.compress(op.input_names, facts[4::5]))
        self.tape = tape_for(op, wrt, options, [*inputs, *self.outputs])


_prepare = functools.lru_cache(CACHE_SIZE)(Prepared)


def run(
    op: Definition, inputs: Sequence[Any], attributes: Attributes, options: Options, recording: bool
) -> tuple[Prepared, list[Tensor]]:
    """An input may be `Unread`. Unless `recording`, no input needs a gradient."""
    # One function with plain loops, since every call pays for it, and a comprehension is a call.
    fixed, reals = attributes
    key: list[Any] = [op, fixed, options, is_deterministic()]
    sources, copies = [], []
    try:
        for given in inputs:
            tensor = given
            if tensor.is_neg():
                tensor = tensor.resolve_neg()
                copies.append(tensor)
            needs_gradient = recording and tensor.requires_grad
            key += tensor.dtype, tensor.shape, tensor.stride(), tensor.device, needs_gradient
            sources.append(tensor.data_ptr())
    except RuntimeError as error:
        raise not_strided(op.label(op.input_names[len(sources)])) from error

    prepared = _prepare(*key)
    runner, gpu, allocate = prepared.runner, prepared.gpu, prepared.allocate
    if gpu is not None and gpu != current_gpu():
        allocate = public_allocator(prepared.device)
    outputs, results = [], []
    for dtype, shape, strides, _ in prepared.outputs:
        output = allocate(shape, strides, dtype)
        outputs.append(output)
        results.append(output.data_ptr())
    # The workspace and the copies may be freed while a kernel is still queued: PyTorch gives their
    # memory only to later work on the same stream.
    scratch = 0
    if runner.workspace_size:
        workspace = allocate((runner.workspace_size,), (1,), torch.uint8)
        scratch = workspace.data_ptr()
    runner.run(sources, results, reals, scratch, 0 if gpu is None else current_stream(gpu))
    return prepared, outputs
