"""Runs a call on memory that an adapter provides."""

import functools
import signal
import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any

from .call import Call, Fixed
from .definition import Definition
from .layout import Layout
from .library import CData, create, ffi, forward_warnings, lib, raise_for
from .options import Options
from .process import context

CACHE_SIZE = 2048
"""How many runners an adapter keeps. Making one again costs no compile."""


def _run_until_ctrl_c(plan: CData, arguments: bytes) -> int:
    """A run is cancelled only where the signal is sure to raise KeyboardInterrupt in its caller."""
    raises = (
        threading.get_ident() == threading.main_thread().ident
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    run = lib.og_plan_run_interruptible if raises else lib.og_plan_run_packed
    return int(run(plan, arguments))


@functools.lru_cache(CACHE_SIZE)
def _packer(op: Definition) -> Callable[..., bytes]:
    """For the arguments of `og_plan_run_packed`. cffi is slower at taking them one by one."""
    return struct.Struct(f"{len(op.inputs) + len(op.outputs)}P {len(op.real_defaults)}d P P q").pack


class Runner:
    """An `og_plan`, for memory on its own device."""

    def __init__(self, call: Call, device: CData) -> None:
        op = call.definition
        self._plan = create("og_plan", lib.og_plan_create, device, op.handle, call.pointer)
        forward_warnings()
        self._output_count = len(op.outputs)
        self.workspace_size: int = lib.og_plan_workspace_size(self._plan)
        self._pack = _packer(op)
        is_lengthy = lib.og_plan_is_lengthy(self._plan)
        self._run = _run_until_ctrl_c if is_lengthy else lib.og_plan_run_packed

    @property
    def outputs(self) -> list[Layout]:
        """Read on request, since a caller that brings its own outputs has no use for them."""
        indices = range(self._output_count)
        return [Layout.from_c(lib.og_plan_output(self._plan, index)) for index in indices]

    def run(
        self,
        addresses: Sequence[int],
        reals: Sequence[float],
        workspace: int,
        stream: int,
        threads: int = 0,
    ) -> None:
        """`addresses` are those of the inputs and then the outputs.

        `threads` is the framework's setting for the CPU, or 0 if it has none.
        """
        arguments = self._pack(*addresses, *reals, workspace, stream, threads)
        if status := self._run(self._plan, arguments):
            raise_for(status)


class _HostMemoryRunner(Runner):
    """A GPU's plan for host memory, which the library copies. It needs no workspace of ours."""

    def __init__(self, call: Call, device: CData) -> None:
        super().__init__(call, device)
        self.workspace_size = 0

    def run(
        self,
        addresses: Sequence[int],
        reals: Sequence[float],
        workspace: int,
        stream: int,
        threads: int = 0,
    ) -> None:
        pointers = [ffi.cast("void*", address) for address in addresses]
        inputs, outputs = pointers[: -self._output_count], pointers[-self._output_count :]
        raise_for(lib.og_plan_run_on_host(self._plan, inputs, outputs, reals))


def host_runner(call: Call) -> Runner:
    """For arrays in host memory, on the device that the call's options name."""
    kind = Runner if call.options.device == lib.OG_DEVICE_CPU else _HostMemoryRunner
    return kind(call, context(call.options.device, 0))


def cuda_runner(call: Call, index: int) -> Runner:
    return Runner(call, context(lib.OG_DEVICE_CUDA, index))


@functools.lru_cache(CACHE_SIZE)
def runner_into(
    op: Definition,
    fixed: Fixed,
    options: Options,
    gpu: int | None,
    overwrites: tuple[int, ...],
    *layouts: Any,
) -> Runner:
    """`layouts` are those of the inputs and then of the outputs, with None for one to infer."""
    count = len(op.inputs)
    call = Call(op, layouts[:count], fixed, options, layouts[count:], overwrites)
    return host_runner(call) if gpu is None else cuda_runner(call, gpu)
