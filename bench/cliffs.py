"""Rows that make a workload's inputs awkward, to show that its speed has no cliffs."""

import math
from dataclasses import replace
from functools import partial

from bench.bars import NoCliff
from bench.workloads import WORKLOADS


def _with_odd_sizes(workload):
    return replace(workload, inputs=partial(workload.inputs, size=lambda n: (n - 1) | 1))


def _one_element_in(x):
    return x.new_empty(x.numel() + 1)[1:].view(x.shape).copy_(x)


def _misaligned(workload):
    def inputs(shrink):
        return tuple(map(_one_element_in, workload.inputs(shrink)))

    return replace(workload, inputs=inputs, place_cotangent=_one_element_in)


def _transposed(workload):
    """Swaps the first input's last two axes in memory, but not the cotangent's."""

    def inputs(shrink):
        x, *rest = workload.inputs(shrink)
        if x.ndim == 1:
            x = x.view(math.gcd(len(x), 2 ** (len(x).bit_length() // 2)), -1)
        return x.mT.contiguous().mT, *rest

    return replace(workload, inputs=inputs)


_CHANGES = {"odd": _with_odd_sizes, "misaligned": _misaligned, "transposed": _transposed}

CLIFFS = {
    f"{name}/{how}": replace(change(WORKLOADS[name]), peers=(), gpu_bar=NoCliff(0.6), cpu_bar=None)
    for name in ("scale", "shift", "interlace", "trilinear", "rotary", "stencil")
    for how, change in _CHANGES.items()
}
