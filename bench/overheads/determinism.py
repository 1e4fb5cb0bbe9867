"""What deterministic mode costs the backward passes that scatter."""

from dataclasses import replace
from functools import partial

import torch

import opgraft as og
from bench import clocks, sides
from bench.measure import check, random_cotangents, random_inputs
from bench.results import Figure
from bench.workloads import WORKLOADS

_ROI = WORKLOADS["roi-box"]

SCATTERS = {
    "gather": WORKLOADS["gather"],
    "roi-box": _ROI,
    "roi-box-max": replace(_ROI, attributes=_ROI.attributes | {"mode": "max"}),
}


def _deterministic(call):
    with og.options(deterministic=True):
        return call()


def determinism(name, settings):
    workload = SCATTERS[name]
    inputs = random_inputs(workload, settings)
    side = sides.ours(workload, inputs)
    cotangents = random_cotangents(workload, inputs, side.forward())
    results, trial = partial(side.results, cotangents), partial(side.time_once, cotangents)

    first = _deterministic(results)
    check(first, results(), 1e-4)
    if not all(map(torch.equal, first, _deterministic(results))):
        raise AssertionError("two runs gave different bits")

    trials = {"deterministic": partial(_deterministic, trial), "default": trial}
    (_, ours), (_, default) = clocks.race(trials, settings.device, settings.repeats).values()
    return [Figure(f"{name} backward, deterministic", ours, "µs", "the default", default, 3)]
