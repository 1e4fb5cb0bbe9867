"""A long run leaves memory flat."""

import ctypes
import gc
import itertools
import sys

import numpy as np
import pytest
import torch

import opgraft as og
from binding_ops import MULTIPLY

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


class Heap(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_size_t) for name in names.split()]


def memory_in_use():
    """Unlike the resident size, it shows a leak that fits in what earlier tests have freed."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Heap
    heap = mallinfo2()
    small_objects = 16 * sys.getallocatedblocks()  # Python's own, each of at least that size.
    return heap.uordblks + heap.hblkhd + small_objects + torch.cuda.memory_allocated()


def bytes_kept(call, arguments, warm_up):
    """By calls with each of `arguments` but the first `warm_up`, which must compile nothing."""
    arguments = iter(arguments)
    for each in itertools.islice(arguments, warm_up):
        call(each)
    before, stats = memory_in_use(), og.stats()
    for each in arguments:
        call(each)
    assert og.stats() | {"launches": 0} == stats | {"launches": 0}
    assert og.stats()["launches"] > stats["launches"]
    return memory_in_use() - before


@pytest.mark.parametrize("library", [np, torch], ids=["numpy", "torch"])
@pytest.mark.parametrize("count", [30_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_calls_with_a_real_attribute_that_changes(library, count):
    op = og.op("op gained(x[N]; gain: real) -> y like x { y[i] = gain * x[i] }")
    x = library.ones(4)
    assert bytes_kept(lambda gain: op(x, gain=gain), range(100 + count), 100) < 50_000


@pytest.mark.parametrize("device", DEVICES)
def test_steps_of_training(device):
    x = torch.ones(4, device=device, requires_grad=True)

    def step(_):
        loss = MULTIPLY(x, x).sum()
        loss.backward()
        loss.item()  # Or the driver's queue grows, whenever another process has the GPU.

    assert bytes_kept(step, range(4100), 100) < 50_000


@pytest.mark.parametrize("kind", ["numpy", *DEVICES])
def test_ten_thousand_shapes(kind):
    op = og.op(f"op shaped_{kind}(x[H, W]) -> y[H, W] {{ y[i, j] = 2 * x[i, j] }}")
    x = np.ones((200, 200)) if kind == "numpy" else torch.ones(200, 200, device=kind)
    if kind != "numpy":
        x.requires_grad_()
    shapes = itertools.product(range(20, 150), range(100, 200))
    # The first 3,000 fill the cache of plans, each of which takes kilobytes.
    assert bytes_kept(lambda shape: op(x[: shape[0], : shape[1]]), shapes, 3000) < 300_000
