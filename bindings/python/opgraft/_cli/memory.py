"""Memory that stays on a device between the runs that `bench` times."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.library import CData, ffi, lib, raise_for


class DeviceMemory(contextlib.ExitStack):
    """What it allocates lasts until it closes."""

    def __init__(self, device: CData) -> None:
        super().__init__()
        self.device = device

    def allocate(self, size: int) -> int:
        result = ffi.new("void**")
        raise_for(lib.og_memory_allocate(self.device, size, result))
        self.callback(lib.og_memory_release, self.device, result[0])
        return int(ffi.cast("uintptr_t", result[0]))

    def upload(self, array: NDArray[Any]) -> int:
        """The address of a row-major copy."""
        dense = np.ascontiguousarray(array)
        target = self.allocate(dense.nbytes)
        ends = [ffi.cast("void*", address) for address in (target, dense.ctypes.data)]
        raise_for(lib.og_memory_copy(self.device, *ends, dense.nbytes, ffi.NULL))
        return target

    def synchronize(self) -> None:
        raise_for(lib.og_context_synchronize(self.device))
