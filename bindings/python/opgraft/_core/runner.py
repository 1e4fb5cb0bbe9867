"""Runs a call on memory that an adapter provides."""

from collections.abc import Sequence

from .call import Call
from .layout import Layout
from .library import CData, create, ffi, forward_warnings, lib, raise_for
from .process import context

CACHE_SIZE = 2048
"""How many runners an adapter keeps. Making one again costs no compile."""

# Frameworks give addresses as ints. These types take them so, and save a cast of each in each call.
_plan_run = ffi.cast(
    "og_status(*)(og_plan*, uintptr_t*, uintptr_t*, double*, uintptr_t, uintptr_t, int32_t)",
    lib.og_plan_run_with_threads,
)
_plan_run_on_host = ffi.cast(
    "og_status(*)(og_plan*, uintptr_t*, uintptr_t*, double*)", lib.og_plan_run_on_host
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


class _HostMemoryRunner(Runner):
    """A GPU's plan for host memory, which the library copies. It needs no workspace of ours."""

    def __init__(self, call: Call, device: CData) -> None:
        super().__init__(call, device)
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
        raise_for(_plan_run_on_host(self._plan, inputs, outputs, reals))


def host_runner(call: Call) -> Runner:
    """For arrays in host memory, on the device that the call's options name."""
    kind = Runner if call.options.device == lib.OG_DEVICE_CPU else _HostMemoryRunner
    return kind(call, context(call.options.device, 0))


def cuda_runner(call: Call, index: int) -> Runner:
    return Runner(call, context(lib.OG_DEVICE_CUDA, index))
