"""What the families share: the making of a row, and of its inputs."""

import torch

import opgraft as og
from bench.bars import CLOSE_TO_PEER, OnCpu, OverBest
from bench.workloads import Workload


def peer_of(source, inputs, **others):
    """Turns the PyTorch formula that it decorates into the row of the op in `source`."""

    def row(formula):
        bars = OverBest(CLOSE_TO_PEER), OnCpu(eager=1, compiled=CLOSE_TO_PEER)
        peers = "eager", "compile"
        return Workload(og.op(source), inputs, *bars, peers=peers, formula=formula, **others)

    return row


def evenly(shrink, *extents, least=6):
    """Divides the product of the extents, and keeps their proportions."""
    return [max(round(extent / shrink ** (1 / len(extents))), least) for extent in extents]


def images(shrink, batch, channels, height, width):
    """A shape that loses images first and then pixels, since channels decide an op's schedule."""
    return max(batch // shrink, 1), channels, *evenly(max(shrink / batch, 1), height, width)


def bf16(*shape):
    return torch.randn(shape, dtype=torch.bfloat16)


def channels_last(x):
    return x.contiguous(memory_format=torch.channels_last)
