"""Rows on graphs and ragged data: sums over segments of any length, and scatters."""

from dataclasses import replace
from functools import partial

import torch

import opgraft as og
from bench.bars import OnCpu, OverBest, OverOriginal
from bench.workloads import Workload

_AGGREGATE = """
op aggregate(x[M, F], w[E], start[N + 1]: offsets of E, source[E]: index) -> y[N, F] {
  y[i, f] = sum(w[e] * x[source[e], f] for start[i] <= e < start[i + 1])
}
"""

# The same ops with offsets that are plain ints, of which the compiler knows nothing.
_UNDECLARED = """
op aggregate(x[M, F], w[E], start[N + 1]: int, source[E]: int) -> y[N, F] {
  y[i, f] = sum(w[e] * x[source[e], f] for start[i] <= e < start[i + 1])
}

op segment_softmax(s[E, H], start[N + 1]: int) -> p like s {
  for i < N, h < H {
    let z = logsumexp(s[e, h] for start[i] <= e < start[i + 1])
    for start[i] <= e < start[i + 1] { p[e, h] += exp(s[e, h] - z) }
  }
}

op segment_sum(x[E, F], start[N + 1]: int) -> y[N, F] {
  y[i, f] = sum(x[e, f] for start[i] <= e < start[i + 1])
}

op segment_max(x[E, F], start[N + 1]: int) -> y[N, F] {
  for i < N, f < F {
    if start[i] < start[i + 1] { y[i, f] = max(x[e, f] for start[i] <= e < start[i + 1]) }
  }
}
"""

_HISTOGRAM = og.op("""
op histogram(x[N]; bins = 256) -> h[bins] {
  for i < N {
    let position = clamp(x[i], 0, 1) * (bins - 1)
    let k = clamp(int(position), 0, bins - 2)
    h[k] += 1 - (position - k)
    h[k + 1] += position - k
  }
}
""")

_NODES = 200_000
_ON_CPU = OnCpu(eager=1, compiled=0.9)
_FORMULAS = ("eager", "compile")
# A few maxima in millions are ties, whose gradient PyTorch shares and the others give to the first.
_TIES = 0.005


def _offsets(targets, nodes):
    return torch.nn.functional.pad(torch.bincount(targets, minlength=nodes).cumsum(0), (1, 0))


def _skewed_graph(shrink):
    """Its offsets and its number of edges. The busiest node has 1% of them."""
    nodes, edges = _NODES // shrink, 4_000_000 // shrink
    targets = (nodes * torch.rand(edges, dtype=torch.float64) ** 2.6).long()
    return _offsets(torch.randperm(nodes)[targets], nodes), edges


def _neighbours(shrink):
    start, edges = _skewed_graph(shrink)
    nodes = len(start) - 1
    return torch.randn(nodes, 128), torch.rand(edges), start, torch.randint(nodes, (edges,))


def _scores(shrink):
    start, edges = _skewed_graph(shrink)
    return torch.randn(edges, 8), start


def _messages(shrink):
    edges = 2_000_000 // shrink
    return torch.randn(edges, 64), torch.randint(_NODES // shrink, (edges,))


def _sorted_messages(shrink):
    x, targets = _messages(shrink)
    return x, _offsets(targets, _NODES // shrink)


def _with_targets(*inputs, at):
    """PyTorch's formulas take each edge's target. A model would keep those beside the offsets."""
    return (*inputs, torch.repeat_interleave(inputs[at].diff()))


def _ragged(op, inputs, bar, at=1, **others):
    return Workload(op, inputs, bar, _ON_CPU, peer_inputs=partial(_with_targets, at=at), **others)


def _undeclared(workload):
    bar = replace(workload.gpu_bar, factor=workload.gpu_bar.factor / 2)
    halved = OnCpu(eager=_ON_CPU.eager / 2, compiled=_ON_CPU.compiled / 2)
    return replace(workload, op=og.op(_UNDECLARED, workload.op.name), gpu_bar=bar, cpu_bar=halved)


_RAGGED = {
    "aggregate": _ragged(
        og.op(_AGGREGATE),
        _neighbours,
        OverBest(1),
        at=2,
        linear=True,
        peers=(*_FORMULAS, "sparse"),
    ),
    "segment-softmax": _ragged(
        og.ops.segment_softmax, _scores, OverOriginal(1.5, "compile"), peers=_FORMULAS
    ),
    "segment-sum": _ragged(
        og.ops.segment_sum,
        _sorted_messages,
        OverOriginal(0.95, "torch_scatter"),
        linear=True,
        peers=(*_FORMULAS, "torch_scatter"),
    ),
    "segment-max": _ragged(
        og.ops.segment_max,
        _sorted_messages,
        OverOriginal(1.2, "torch_scatter"),
        peers=(*_FORMULAS, "torch_scatter"),
        tolerance=_TIES,
    ),
}

GRAPHS = {
    **_RAGGED,
    **{f"{name}-int": _undeclared(workload) for name, workload in _RAGGED.items()},
    "scatter-max": Workload(
        og.ops.scatter_max,
        _messages,
        OverOriginal(1.2, "torch_scatter"),
        _ON_CPU,
        sizes={"size": _NODES},
        peers=(*_FORMULAS, "torch_scatter"),
        tolerance=_TIES,
    ),
    "histogram": Workload(
        _HISTOGRAM,
        lambda shrink: (torch.rand(2**25 // shrink),),
        OverOriginal(30, "compile"),
        _ON_CPU,
        peers=_FORMULAS,
    ),
}
