"""What the whole process shares: its devices, its threads and its counters."""

import sys

from .library import CData, create, ffi, lib, raise_for

_contexts: dict[tuple[int, int], CData] = {}


def context(device: int, index: int) -> CData:
    if (device, index) not in _contexts:
        created = create("og_context", lib.og_context_create, device, index)
        _contexts.setdefault((device, index), created)
    return _contexts[device, index]


def gpu_holding(address: int) -> int:
    """The driver's number for the GPU that has this memory."""
    index = ffi.new("int32_t*")
    raise_for(lib.og_gpu_holding(ffi.cast("void*", address), index))
    return int(index[0])


def data_loader_threads() -> int:
    """In a worker of PyTorch's `DataLoader`, its number of threads, and otherwise 0.

    The workers share the processors, so that number also holds for the arrays of libraries that
    have no setting of their own.
    """
    worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return int(sys.modules["torch"].get_num_threads()) if worker_info and worker_info() else 0


def wait_for_jax() -> None:
    """JAX returns from a call before the op has started to run."""
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(jax.live_arrays())


def check() -> None:
    """Waits for every GPU that an op has used, and raises a RangeError that is pending there."""
    for used in list(_contexts.values()):
        raise_for(lib.og_context_synchronize(used))


def stats() -> dict[str, int]:
    """The number of "compiles", "disk_hits" and kernel "launches" in this process so far."""
    return {
        "compiles": lib.og_counter_value(lib.OG_COUNTER_COMPILES),
        "disk_hits": lib.og_counter_value(lib.OG_COUNTER_DISK_HITS),
        "launches": lib.og_counter_value(lib.OG_COUNTER_LAUNCHES),
    }
