"""Rows in which every input, output and cotangent is column-major, as Julia has them.

With its axes in the same order, an op then meets other neighbours in memory: a softmax over `D` in
`x[R, D]` runs across the columns. So there is also the op that a Julia programmer would write, over
`x[D, R]`, whose memory is just that of the row-major row. Only the kernels are timed.
"""

import math
import re
from dataclasses import replace

import torch

import opgraft as og
from bench import clocks, sides
from bench.measure import check, random_cotangents, random_inputs
from bench.results import Figure
from bench.workloads import WORKLOADS
from opgraft._calls.arguments import bind
from opgraft._core.call import Call
from opgraft._core.options import current_options
from opgraft._core.runner import cuda_runner, host_runner
from opgraft._frameworks.torch.adapter import ADAPTER

_LEVEL = 1.25  # What passes for as fast.


def _as_matrix(workload):
    def inputs(shrink):
        x, *rest = workload.inputs(shrink)
        return x.view(math.gcd(len(x), 2 ** (len(x).bit_length() // 2)), -1), *rest

    return replace(workload, inputs=inputs)


# A `...` can only lead, and a copy of RoiAlign would not get the hand-tuned kernels.
_REVERSIBLE = ("shift", "interlace", "nbody-3d", "rmsnorm", "softmax")
COLUMN_MAJOR = {
    "scale": _as_matrix(WORKLOADS["scale"]),
    **{name: WORKLOADS[name] for name in ("trilinear", "roi-box", *_REVERSIBLE)},
}


def _reverse(x):
    return x.permute(tuple(reversed(range(x.ndim))))


def _column_major(x):
    return _reverse(_reverse(x).contiguous())


def _with_axes_reversed(op):
    """`op` with each list of sizes or indices backwards. No index may hold a call."""

    def backwards(found):
        # Until the end other marks stand in, so that the list around this one can be matched.
        return f"⟦{'‖'.join(reversed(found[1].split(',')))}⟧"

    source = op.source
    while "[" in source:
        source = re.sub(r"\[([^][]*)\]", backwards, source)
    return og.op(source.translate(str.maketrans("⟦‖⟧", "[,]")))


class _Kernels:
    """One direction of an op. `outputs` are overwritten, in whichever layout they have."""

    def __init__(self, op, attributes, inputs, outputs):
        definition, device = op._definition, inputs[0].device
        _, _, (fixed, self._reals) = bind(definition, inputs, attributes)
        given, chosen = ([ADAPTER.layout(x, op.name) for x in side] for side in (inputs, outputs))
        call = Call(definition, given, fixed, current_options(), chosen)
        self._runner = cuda_runner(call, device.index) if inputs[0].is_cuda else host_runner(call)
        self._workspace = torch.empty(self._runner.workspace_size, dtype=torch.uint8, device=device)
        self._inputs, self.outputs = inputs, outputs
        self._clock = clocks.clock_for(device.type)

    def run(self):
        addresses = [x.data_ptr() for x in (*self._inputs, *self.outputs)]
        self._runner.run(addresses, self._reals, self._workspace.data_ptr(), 0)

    def time(self):
        return self._clock(self.run)[0]


def column_major(name, settings):
    workload = COLUMN_MAJOR[name]
    inputs = random_inputs(workload, settings)
    wrt = sides.differentiated(workload, inputs)
    oracle = sides.PEERS[workload.oracle](workload, inputs)
    cotangents = random_cotangents(workload, inputs, oracle.forward())
    expected = oracle.results(cotangents)

    def trial(op, place):
        given, seeds = ([place(x) for x in tensors] for tensors in (inputs, cotangents))
        right = [place(x.contiguous()) for x in expected]
        results = [torch.full_like(x, math.nan) for x in right]
        vjp = op.vjp([op.inputs[i] for i in wrt])
        forward = _Kernels(op, workload.attributes, given, results[: len(seeds)])
        backward = _Kernels(vjp, workload.attributes, given + seeds, results[len(seeds) :])
        forward.run()
        backward.run()
        check(results, right, 1e-3)
        return lambda: (forward.time(), backward.time())

    trials = {
        "row-major": trial(workload.op, torch.Tensor.contiguous),
        "column-major": trial(workload.op, _column_major),
    }
    if name in _REVERSIBLE:
        trials["column-major, axes reversed"] = trial(_with_axes_reversed(workload.op), _reverse)
    times = clocks.race(trials, settings.device, settings.repeats)
    by_rows = times.pop("row-major")
    return [
        Figure(f"{name} {way}, {how}", ours, "µs", "row-major", peer, _LEVEL)
        for how, pair in times.items()
        for way, ours, peer in zip(("forward", "backward"), pair, by_rows, strict=True)
    ]
