"""Runs a call on memory that an adapter provides."""

from collections.abc import Sequence

from ._call import Call
from ._layout import Layout
from ._library import CData, create, ffi, forward_warnings, lib, raise_for
from ._memory import DeviceMemory
from ._process import context

CACHE_SIZE = 2048
"""How many runners an adapter keeps. Making one again costs no compile."""

# Frameworks give addresses as ints. This type takes them so, and saves a cast of each in each call.
_plan_run = ffi.cast(
    "og_status(*)(og_plan*, uintptr_t*, uintptr_t*, double*, uintptr_t, uintptr_t, int32_t)",
    lib.og_plan_run_with_threads,
)


class Runner:
    """An `og_plan`, for memory on its own device."""

    def __init__(self, call: Call, device: CData) -> None:
        op = call.definition
        self._plan = create("og_plan", lib.og_plan_create, device, op.handle, call.pointer)
        forward_warnings()
        self.outputs = [
            Layout.from_c(lib.og_plan_output(self._plan, index))
            for index in range(len(op.output_names))
        ]
        self.workspace_size: int = lib.og_plan_workspace_size(self._plan)

    def run(
        self,
        inputs: Sequence[int],
        outputs: Sequence[int],
        reals: Sequence[float],
        workspace: int,
        stream: int,
        threads: int = 0,
    ) -> None:
        """`threads` is the framework's setting for the CPU, or 0 if it has none."""
        if status := _plan_run(self._plan, inputs, outputs, reals, workspace, stream, threads):
            raise_for(status)


class CopyingRunner(Runner):
    """Takes host memory, which it copies to the device and back. It finds its own workspace."""

    def __init__(self, call: Call, device: CData) -> None:
        super().__init__(call, device)
        self._device = device
        self._input_spans = [
            layout.span() if declared.is_read else range(0)
            for layout, declared in zip(call.inputs, call.definition.inputs, strict=True)
        ]
        self._output_spans = [layout.span() for layout in self.outputs]
        self._workspace_span = range(self.workspace_size)
        self.workspace_size = 0

    def run(
        self,
        inputs: Sequence[int],
        outputs: Sequence[int],
        reals: Sequence[float],
        workspace: int,
        stream: int,
        threads: int = 0,
    ) -> None:
        with DeviceMemory(self._device) as memory:
            sources = list(map(memory.upload, inputs, self._input_spans))
            results = list(map(memory.allocate, self._output_spans))
            super().run(sources, results, reals, memory.allocate(self._workspace_span), stream)
            memory.synchronize()
            for output, result, span in zip(outputs, results, self._output_spans, strict=True):
                memory.copy(output, result, span)


def host_runner(call: Call) -> Runner:
    """For arrays in host memory, on the device that the call's options name."""
    kind = Runner if call.options.device == lib.OG_DEVICE_CPU else CopyingRunner
    return kind(call, context(call.options.device, 0))


def cuda_runner(call: Call, index: int) -> Runner:
    return Runner(call, context(lib.OG_DEVICE_CUDA, index))
