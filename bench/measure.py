"""One row: checks every side's results, then times the sides that are right."""

import math
from dataclasses import replace
from functools import cache, partial

import torch

from bench import clocks, sides
from bench.processes import describe_failure
from bench.results import Row
from bench.workloads import WORKLOADS

_SPARE_SCRATCH = 64 * 10**6
_BY_INDUCTOR = ("compile", "flex_attention")


def _bytes(tensors):
    return sum(tensor.nbytes for tensor in tensors)


def check(results, expected, tolerance):
    for position, (result, right) in enumerate(zip(results, expected, strict=True), 1):
        what = f"result {position} of the outputs and gradients"
        if result.shape != right.shape:
            raise AssertionError(f"{what} has shape {result.shape}, not {right.shape}")
        error = ((result.float() - right).norm() / right.norm()).item()
        if not error <= tolerance:
            raise AssertionError(f"{what} is off by {error:.2g} of its norm")


def random_inputs(workload, settings):
    torch.manual_seed(0)
    with torch.device(settings.device):
        return workload.inputs(settings.shrink)


def random_cotangents(workload, inputs, outputs):
    drawn = (torch.randn(y.shape, dtype=inputs[0].dtype, device=y.device) for y in outputs)
    return [workload.place_cotangent(each) for each in drawn]


def _right_answer(workload, inputs):
    """Random cotangents, and the oracle's results in f32 whatever the row's type."""
    widened = [x.float() if x.is_floating_point() else x for x in inputs]
    side = sides.PEERS[workload.oracle](workload, widened)
    outputs = side.forward()
    cotangents = random_cotangents(workload, inputs, outputs)
    gradients = side.backward(outputs, [each.float() for each in cotangents])
    return cotangents, [*(y.detach() for y in outputs), *gradients]


def _peak_bytes(call):
    """The most GPU memory that `call` holds at once, and its result."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_stats()["requested_bytes.all.current"]
    result = call()
    return torch.cuda.memory_stats()["requested_bytes.all.peak"] - before, result


def _scratch(side, cotangents):
    forward, outputs = _peak_bytes(side.forward)
    backward, gradients = _peak_bytes(partial(side.backward, outputs, cotangents))
    return forward - _bytes(outputs), backward - _bytes(gradients)


def _traffic(workload, inputs, cotangents):
    """The bytes of each direction's inputs and real outputs."""
    gradients = [inputs[i] for i in sides.differentiated(workload, inputs)]
    read_again = inputs[1:] if workload.linear else inputs
    return _bytes([*inputs, *cotangents]), _bytes([*read_again, *cotangents, *gradients])


def _peers(workload, settings):
    unable = () if settings.device == "cuda" else sides.GPU_ONLY
    return [name for name in workload.peers if name in settings.peers and name not in unable]


@cache
def _load(side, device):
    """Has a side import its modules and open the device, by giving it a tiny op."""
    tiny = WORKLOADS["scale"]
    x = torch.ones(8, device=device)
    sides.PEERS[side](tiny, [x, torch.ones(1, device=device)]).results([x])


def start_up(workload, settings):
    for side in [
        "eager",
        *(name for name in _peers(workload, settings) if name in ("compile", "jax")),
    ]:
        _load(side, settings.device)


def compile_ahead(workload, settings):
    """Leaves our kernels and those of torch.compile in their disk caches.

    JAX's are left out, since its cache would keep choices that were tuned on a busy GPU.
    """
    workload = workload.shrunk(settings.shrink)
    inputs = random_inputs(workload, settings)
    compiled = [sides.PEERS[name] for name in _peers(workload, settings) if name in _BY_INDUCTOR]
    for make_side in [sides.ours, *compiled]:
        side = make_side(workload, inputs)
        outputs = side.forward()
        side.backward(outputs, random_cotangents(workload, inputs, outputs))
    del inputs, side, outputs
    torch.cuda.empty_cache()


def measure(workload, settings):
    workload = workload.shrunk(settings.shrink)
    inputs = random_inputs(workload, settings)
    cotangents, expected = _right_answer(workload, inputs)
    tolerance = max(1e-3 if inputs[0].dtype == torch.float32 else 2e-2, workload.tolerance)
    failed_peers = {}

    def checked(make_side, allowed):
        # What one side has cached, the next may need, and JAX cannot take from PyTorch.
        torch.cuda.empty_cache()
        side = make_side(workload, inputs)
        check(side.results(cotangents), expected, allowed)
        side.time_once(cotangents)
        return side

    def time_peer(name, peer):
        try:
            return peer.time_once(cotangents)
        except Exception as error:  # A later peer may have taken the memory that it needs.
            failed_peers[name] = describe_failure(name, error)
            return math.inf, math.inf

    ours = checked(sides.ours, tolerance)
    trials = {"ours": partial(ours.time_once, cotangents)}
    for name in _peers(workload, settings):
        try:
            peer = checked(sides.PEERS[name], max(tolerance, workload.peer_tolerance))
            trials[name] = partial(time_peer, name, peer)
        except Exception as error:
            failed_peers[name] = describe_failure(name, error)

    on_gpu = settings.device == "cuda"
    times = clocks.race(trials, settings.device, settings.repeats)
    traffic = _traffic(workload, inputs, cotangents)
    row = Row(
        ours=times.pop("ours"),
        peers={name: pair for name, pair in times.items() if name not in failed_peers},
        roof=tuple(moved / settings.bandwidth for moved in traffic),
        scratch=_scratch(ours, cotangents) if on_gpu else None,
        scratch_limit=tuple(2 * moved + _SPARE_SCRATCH for moved in traffic),
        failed_peers=failed_peers,
    )
    bar = workload.gpu_bar if on_gpu else workload.cpu_bar
    return replace(row, bar=str(bar), met=bar.met(row)) if bar else row
