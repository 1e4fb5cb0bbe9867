"""One row: checks every side's results, then times the sides that are right."""

import sys
import traceback
from dataclasses import dataclass
from functools import partial

import torch

from bench import clocks, sides

_SPARE_SCRATCH = 64 * 10**6


@dataclass(frozen=True)
class Result:
    """Each pair is (forward, backward). Times are in seconds, and scratch in bytes."""

    ours: tuple[float, float]
    peers: dict[str, tuple[float, float]]
    failed_peers: dict[str, str]
    roof: tuple[float, float]
    scratch: tuple[int, int] | None  # Only a GPU's allocator tells.
    scratch_limit: tuple[int, int]

    @property
    def best_names(self):
        return tuple(min(self.peers, key=lambda name: self.peers[name][way]) for way in (0, 1))

    @property
    def best(self):
        return tuple(self.peers[name][way] for way, name in enumerate(self.best_names))

    @property
    def speedup(self):
        return sum(self.best) / sum(self.ours)

    @property
    def share_of_roof(self):
        return tuple(roof / ours for roof, ours in zip(self.roof, self.ours, strict=True))


def describe_failure(what, error):
    """Logs the exception with its traceback, and returns a line for the table."""
    print(f"{what} failed:", *traceback.format_exception(error), sep="\n", file=sys.stderr)
    return f"{type(error).__name__}: {error}".splitlines()[0][:160]


def _bytes(tensors):
    return sum(tensor.nbytes for tensor in tensors)


def _check(results, expected, tolerance):
    for position, (result, right) in enumerate(zip(results, expected, strict=True)):
        what = f"gradient {position}" if position else "the output"
        if result.shape != right.shape:
            raise AssertionError(f"{what} has shape {result.shape}, not {right.shape}")
        error = ((result.float() - right).norm() / right.norm()).item()
        if not error <= tolerance:
            raise AssertionError(f"{what} is off by {error:.2g} of its norm")


def _right_answer(workload, inputs):
    """A random cotangent, and the first peer's results in f32 whatever the row's type."""
    widened = [x.float() if x.is_floating_point() else x for x in inputs]
    side = sides.PEERS[workload.peers[0]](workload, widened)
    y = side.forward()
    cotangent = torch.randn(y.shape, dtype=inputs[0].dtype, device=y.device)
    return cotangent, [y.detach(), *side.backward(y, cotangent.float())]


def _peak_bytes(call):
    """The most GPU memory that `call` holds at once, and its result."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_stats()["requested_bytes.all.current"]
    result = call()
    return torch.cuda.memory_stats()["requested_bytes.all.peak"] - before, result


def _scratch(side, cotangent):
    forward, y = _peak_bytes(side.forward)
    backward, gradients = _peak_bytes(partial(side.backward, y, cotangent))
    return forward - y.nbytes, backward - _bytes(gradients)


def _traffic(workload, inputs, cotangent):
    """The bytes of each direction's inputs and outputs."""
    gradients = [inputs[i] for i in sides.differentiated(workload, inputs)]
    read_again = inputs[1:] if workload.linear else inputs
    return _bytes([*inputs, cotangent]), _bytes([*read_again, cotangent, *gradients])


def measure(workload, peers, device, shrink, repeats, bandwidth):
    torch.manual_seed(0)
    with torch.device(device):
        inputs = workload.inputs(shrink)
    cotangent, expected = _right_answer(workload, inputs)
    tolerance = 1e-3 if cotangent.dtype == torch.float32 else 2e-2

    def checked(make_side, allowed):
        # What one side has cached, the next may need, and JAX cannot take from PyTorch.
        torch.cuda.empty_cache()
        side = make_side(workload, inputs)
        _check(side.results(cotangent), expected, allowed)
        return side

    ours = checked(sides.ours, tolerance)
    trials = {"ours": partial(ours.time_once, cotangent)}
    failed_peers = {}
    for name in (name for name in workload.peers if name in peers):
        try:
            peer = checked(sides.PEERS[name], max(tolerance, workload.peer_tolerance))
            peer.time_once(cotangent)
            trials[name] = partial(peer.time_once, cotangent)
        except Exception as error:
            failed_peers[name] = describe_failure(name, error)

    times = clocks.race(trials, device, repeats)
    traffic = _traffic(workload, inputs, cotangent)
    return Result(
        ours=times.pop("ours"),
        peers=times,
        failed_peers=failed_peers,
        roof=tuple(moved / bandwidth for moved in traffic),
        scratch=_scratch(ours, cotangent) if device == "cuda" else None,
        scratch_limit=tuple(2 * moved + _SPARE_SCRATCH for moved in traffic),
    )
