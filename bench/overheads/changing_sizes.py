"""A detector's calls of RoiAlign: each has another box count and image size."""

import random
import statistics
from functools import partial

import torch

import opgraft as og
from bench import clocks, sides
from bench.measure import check, random_cotangents, random_inputs
from bench.overheads.c_api import Planner
from bench.processes import in_a_new_process
from bench.results import Figure
from bench.workloads import WORKLOADS

_WORKLOAD = WORKLOADS["roi-box"]
_CALLS = 200
_MOST_COMPILES = 4
_HOPELESS_COMPILES = 12


def _compiles():
    """With those that the disk cache saved, which a first run would have made."""
    counts = og.stats()
    return counts["compiles"] + counts["disk_hits"]


def _smaller_inputs(settings):
    """Yields the workload's inputs, cut down to ever new sizes."""
    x, boxes, batch = random_inputs(_WORKLOAD, settings)
    dice = random.Random(0)
    seen = set()
    while True:
        sizes = [dice.randrange(n // 2, n) for n in x.shape[2:]] + [dice.randrange(1, len(boxes))]
        height, width, count = sizes
        if tuple(sizes) not in seen:
            seen.add(tuple(sizes))
            yield x[..., :height, :width].contiguous(), boxes[:count], batch[:count]


def _train(steps):
    """The compiles of each direction, and the host's time for each forward call."""
    forward = backward = 0
    host_times = []
    while len(host_times) < _CALLS and max(forward, backward) < _HOPELESS_COMPILES:
        side = sides.ours(_WORKLOAD, next(steps))
        before = _compiles()
        seconds, (y,) = clocks.on_host(side.forward)
        between = _compiles()
        side.backward(y, torch.ones_like(y))
        clocks.wait_for(y.device.type)
        forward, backward = forward + between - before, backward + _compiles() - between
        host_times.append(seconds)
    return forward, backward, host_times


def _kernel_times(settings):
    """At the workload's own sizes, with whichever kernels this process has for them."""
    inputs = random_inputs(_WORKLOAD, settings)
    side = sides.ours(_WORKLOAD, inputs)
    cotangents = random_cotangents(_WORKLOAD, inputs, side.forward())
    expected = sides.PEERS[_WORKLOAD.oracle](_WORKLOAD, inputs).results(cotangents)
    check(side.results(cotangents), expected, 1e-3)
    trial = partial(side.time_once, cotangents)
    return clocks.race({"ours": trial}, settings.device, settings.repeats)["ours"]


def changing_sizes(settings):
    static = in_a_new_process("static sizes", partial(_kernel_times, settings))
    steps = _smaller_inputs(settings)
    forward, backward, host_times = _train(steps)
    planner = Planner(_WORKLOAD.op.name, settings.device, _WORKLOAD.attributes)
    planning = [planner.plan(next(steps))[0] for _ in range(len(host_times) // 4)]
    opened = _kernel_times(settings)

    calls = f"{len(host_times)} calls of `roi_align`, each with another box count and image size"
    figures = [
        Figure(f"compiles in {calls}", forward, at_most=_MOST_COMPILES),
        Figure("compiles in their backward passes", backward, at_most=_MOST_COMPILES),
        Figure("`og_plan_create` for a new size", statistics.median(planning), "µs", at_most=30e-6),
    ]
    if settings.device == "cuda":
        what = "host time of a PyTorch call with a new size"
        figures.append(Figure(what, statistics.median(host_times), "µs"))
    for way, ours, peer in zip(("forward", "backward"), opened, static, strict=True):
        figures.append(Figure(f"roi-box {way} after those", ours, "µs", "static sizes", peer, 1.1))
    return figures
