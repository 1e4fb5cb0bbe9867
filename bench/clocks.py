"""How one call is timed, and how repeats become one figure. Times are in seconds."""

import functools
import statistics
import time

import torch

# Some 4 ms: many times what autograd and an eager formula spend on the host.
_SLEEP_CYCLES = 8_000_000


def on_host(call):
    """The time that `call` takes, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


@functools.cache
def _four_times_l2():
    l2_bytes = torch.cuda.get_device_properties("cuda").L2_cache_size
    return torch.ones(l2_bytes, dtype=torch.float32, device="cuda")


def on_torch_stream(call):
    """The GPU time of the work that `call` queues, from a cold L2, and the call's result."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # The host queues all the rest while the GPU sleeps, so none of its time is counted.
    torch.cuda._sleep(_SLEEP_CYCLES)
    # A flush by writing would leave dirty lines for the call to pay for.
    _four_times_l2().sum()
    start.record()
    result = call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1e3, result


def race(trials, device, repeats):
    """Repeats each of `trials`, which are named functions that return a tuple of times.

    On a GPU each runs alone, so that none inherits another's heat, and the figure is the median.
    A CPU is shared with other processes, so there they take turns, and the figure is the best.
    """
    if device == "cuda":
        order, figure = [name for name in trials for _ in range(repeats)], statistics.median
    else:
        order, figure = list(trials) * repeats, min
    samples = {name: [] for name in trials}
    for name in order:
        samples[name].append(trials[name]())
    return {name: tuple(map(figure, zip(*rows, strict=True))) for name, rows in samples.items()}


def copy_bandwidth(device, repeats):
    """The bytes a second, read plus written, of a copy far larger than the caches."""
    on_gpu = device == "cuda"
    source = torch.rand(2**29 if on_gpu else 2**26, device=device)
    copy = functools.partial(torch.empty_like(source).copy_, source)
    clock = on_torch_stream if on_gpu else on_host
    (seconds,) = race({"copy": lambda: clock(copy)[:1]}, device, repeats)["copy"]
    return 2 * source.nbytes / seconds
