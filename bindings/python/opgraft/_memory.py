"""Memory on a device, where no framework provides it."""

import contextlib

from ._library import CData, ffi, lib, raise_for


class DeviceMemory(contextlib.ExitStack):
    """What it allocates lasts until it closes.

    A tensor is the address of its element 0, and its span the bytes around that which it lies in.
    """

    def __init__(self, device: CData) -> None:
        super().__init__()
        self.device = device

    def allocate(self, span: range) -> int:
        result = ffi.new("void**")
        raise_for(lib.og_memory_allocate(self.device, len(span), result))
        self.callback(lib.og_memory_release, self.device, result[0])
        return int(ffi.cast("uintptr_t", result[0])) - span.start

    def copy(self, target: int, source: int, span: range) -> None:
        """Each is on the host or on the device."""
        if span:
            ends = [ffi.cast("char*", address) + span.start for address in (target, source)]
            raise_for(lib.og_memory_copy(self.device, *ends, len(span), ffi.NULL))

    def upload(self, source: int, span: range) -> int:
        target = self.allocate(span)
        self.copy(target, source, span)
        return target

    def synchronize(self) -> None:
        raise_for(lib.og_context_synchronize(self.device))
