"""Times an op and its gradient against the memory's speed."""

import math
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._calls.arguments import bind
from .._calls.arrays import describe
from .._core.call import Call
from .._core.definition import Definition
from .._core.layout import SPELLINGS, Layout
from .._core.library import CData, lib, text_of
from .._core.options import current_options
from .._core.process import context
from .._core.runner import Runner
from .._errors import ArgumentError
from .commands import find_op, gradient_call, target_of
from .memory import DeviceMemory
from .values import read_values

_COPY = b"op copy(x[N]) -> y[N] { y[n] = x[n] }"
_COPIED_ELEMENTS = 2**26  # Far more than any cache holds.
_BATCHES = 5
_BATCH_SECONDS = 0.02


def _made_up(layout: Layout) -> NDArray[Any]:
    """Reals in [0, 1), and zeros for the rest, since those are in range as indices."""
    if layout.dtype not in (lib.OG_F16, lib.OG_BF16, lib.OG_F32, lib.OG_F64):
        return np.zeros(layout.shape, SPELLINGS[layout.dtype])
    reals = np.random.default_rng(0).random(layout.shape, np.float32)
    if layout.dtype == lib.OG_BF16:
        return np.asarray(reals.view(np.uint32) >> 16, np.uint16)
    return reals.astype(SPELLINGS[layout.dtype], copy=False)


def _bytes_in(dense: Layout) -> int:
    return math.prod(dense.shape) * int(lib.og_dtype_size(dense.dtype))


def _best_time(memory: DeviceMemory, run: Callable[[], None]) -> float:
    def batch(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            run()
        memory.synchronize()
        return (time.perf_counter() - start) / count

    count = math.ceil(_BATCH_SECONDS / min(batch(1), batch(1)))
    return min(batch(count) for _ in range(_BATCHES))


def _measure(
    memory: DeviceMemory, call: Call, inputs: Sequence[int], reals: Sequence[float]
) -> tuple[float, int, list[int]]:
    """The seconds that a run takes, the bytes of its inputs and outputs, and the outputs."""
    runner = Runner(call, memory.device)
    outputs = [memory.allocate(_bytes_in(layout)) for layout in runner.outputs]
    workspace = memory.allocate(runner.workspace_size)
    addresses = [*inputs, *outputs]
    seconds = _best_time(memory, lambda: runner.run(addresses, reals, workspace, 0))
    read = [x for x, each in zip(call.inputs, call.definition.inputs, strict=True) if each.is_read]
    return seconds, sum(_bytes_in(layout) for layout in (*read, *runner.outputs)), outputs


def _device_for(target: str) -> CData:
    if target == "cpu":
        return context(lib.OG_DEVICE_CPU, 0)
    gpu = text_of(lib.og_describe, lib.OG_PART_GPUS).partition("\n")[0]
    if target != "cuda" and f", {target}," not in gpu:
        raise ArgumentError(f"only this machine can be timed, and GPU {gpu} is not {target}")
    return context(lib.OG_DEVICE_CUDA, 0)


def _bandwidth(handle: CData) -> float:
    layout = Layout.dense(lib.OG_F32, (_COPIED_ELEMENTS,))
    call = Call(Definition.from_source(_COPY, None), [layout], (), current_options())
    with DeviceMemory(handle) as memory:
        seconds, moved, _ = _measure(
            memory, call, [memory.upload(np.ones(layout.shape, np.float32))], ()
        )
    return moved / seconds


def bench(arguments: Namespace) -> None:
    """Times an op and its gradient, and gives each as a share of the roof.

    The roof is the time to read each input and write each output once, at the speed of a large
    copy. Runs follow one another, so a call that fits the caches can pass 100%. A described input
    is filled with reals in [0, 1), or zeros if it is not real.
    """
    op = find_op(arguments)
    op, given, (fixed, reals) = bind(op, (), read_values(op, arguments.values, described=True))
    layouts = [Layout.dense(*each[:2]) for each in describe(op, given)]
    if any(lib.OG_ANY_LENGTH in layout.shape for layout in layouts):
        raise ArgumentError(f"{op.name}: a timing needs a number for each axis, but one is ?")
    forward = Call(op, layouts, fixed, current_options())
    described = forward.infer()
    handle = _device_for(target_of(arguments))

    with DeviceMemory(handle) as memory:
        inputs = [
            memory.upload(
                _made_up(each) if isinstance(x, str) else np.asarray(x, SPELLINGS[each.dtype]),
            )
            for x, each in zip(given, layouts, strict=True)
        ]
        *figures, outputs = _measure(memory, forward, inputs, reals)
        rows = {"forward": figures}
        if op.real_input_names and True in op.output_is_real:
            cotangents = [memory.upload(_made_up(each)) for each in op.real_outputs(described)]
            inputs += [*op.discrete_outputs(outputs), *cotangents]
            *rows["backward"], _ = _measure(memory, gradient_call(forward, fixed), inputs, reals)

    bandwidth = _bandwidth(handle)
    for name, (seconds, moved) in rows.items():
        share = moved / bandwidth / seconds
        print(f"{name:9}{seconds * 1e6:12.1f} µs  {moved / 1e6:10.2f} MB  {share:6.1%} of the roof")
    print(f"A large copy moves {bandwidth / 1e9:.1f} GB/s.")
