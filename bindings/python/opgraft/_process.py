"""What the whole process shares: its devices and its counters."""

from ._library import CData, create, lib, raise_for

_contexts: dict[tuple[int, int], CData] = {}


def context(device: int, index: int) -> CData:
    if (device, index) not in _contexts:
        created = create("og_context", lib.og_context_create, device, index)
        _contexts.setdefault((device, index), created)
    return _contexts[device, index]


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
