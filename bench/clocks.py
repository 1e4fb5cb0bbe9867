"""How one call is timed, and how repeats become one figure. Times are in seconds."""

import functools
import statistics
import time

import torch

_SHORTEST_SLEEP_CYCLES = 2_000_000  # About a millisecond.
_LONGEST_SLEEP_CYCLES = 16_000_000
# A side that has taken this long needs no more repeats than these to show that it is slow.
_ENOUGH_SECONDS = 0.5
_FEWEST_REPEATS = 5
_PAUSE_SECONDS = 0.005
_MOST_PAUSES = 200


def on_host(call):
    """The time that `call` takes, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


@functools.cache
def _four_times_l2():
    l2_bytes = torch.cuda.get_device_properties("cuda").L2_cache_size
    ones = torch.ones(l2_bytes, dtype=torch.float32, device="cuda")
    torch.cuda.synchronize()
    return ones


class OnStream:
    """A clock for the GPU time of the work that a call queues on a stream, from a cold L2."""

    def __init__(self, stream=None):
        self._stream = stream
        self._sleep_cycles = _SHORTEST_SLEEP_CYCLES

    def __call__(self, call):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        flush = _four_times_l2().sum  # Writing would leave dirty lines for the call to pay for.
        with torch.cuda.stream(self._stream):
            # The host queues all the rest while the GPU sleeps, so none of its time is counted.
            torch.cuda._sleep(self._sleep_cycles)
            flush()
            start.record()
            result = call()
            end.record()
        if start.query():
            # The GPU woke too soon. That spoils this repeat, which the median will leave out.
            self._sleep_cycles = min(2 * self._sleep_cycles, _LONGEST_SLEEP_CYCLES)
        end.synchronize()
        return start.elapsed_time(end) / 1e3, result


def clock_for(device):
    return OnStream() if device == "cuda" else on_host


def _figures(samples, figure):
    return {name: tuple(map(figure, zip(*rows, strict=True))) for name, rows in samples.items()}


def in_turns(trials, repeats):
    """The best times of `trials`, which are named functions that return a tuple of times.

    They take turns, since a CPU is shared with other processes.
    """
    samples = {name: [] for name in trials}
    for name in list(trials) * repeats:
        samples[name].append(trials[name]())
    return _figures(samples, min)


def _each_alone(trials, repeats):
    """The median times. No trial inherits another's heat."""
    samples = {name: [] for name in trials}
    for name, taken in samples.items():
        while len(taken) < repeats:
            taken.append(trials[name]())
            if len(taken) >= _FEWEST_REPEATS and len(taken) * sum(taken[-1]) > _ENOUGH_SECONDS:
                break
    return _figures(samples, statistics.median)


def _once_idle(trial):
    """The side before may have left threads that spin, or that still free its memory."""
    for _ in range(_MOST_PAUSES):
        before = time.process_time()
        time.sleep(_PAUSE_SECONDS)
        if time.process_time() - before < _PAUSE_SECONDS / 10:
            break
    return trial()


def race(trials, device, repeats):
    """As `in_turns`, but in the way that suits work on `device`."""
    if device == "cuda":
        return _each_alone(trials, repeats)
    return in_turns({name: functools.partial(_once_idle, t) for name, t in trials.items()}, repeats)


def time_of(call, clock, device, repeats):
    (seconds,) = race({"call": lambda: clock(call)[:1]}, device, repeats)["call"]
    return seconds


def copy_bandwidth(device, repeats):
    """The bytes a second, read plus written, of a copy far larger than the caches."""
    source = torch.rand(2**29 if device == "cuda" else 2**26, device=device)
    copy = functools.partial(torch.empty_like(source).copy_, source)
    return 2 * source.nbytes / time_of(copy, clock_for(device), device, repeats)


def wait_for(device):
    if device == "cuda":
        torch.cuda.synchronize()
