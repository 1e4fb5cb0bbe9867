"""Calls while a CUDA context other than the primary one is current."""

import contextlib
import ctypes

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import opgraft as og
from binding_ops import GATHER, MULTIPLY, TOTAL

pytestmark = pytest.mark.gpu

BUSY_CYCLES = 200_000_000  # Long enough for work on a wrong stream to get ahead.


@contextlib.contextmanager
def green_context():
    if not hasattr(torch.cuda, "GreenContext"):
        pytest.skip("this PyTorch has no green contexts")
    torch.cuda.synchronize()
    green = torch.cuda.GreenContext.create(num_sms=32, device_id=0)
    green.set_context()
    try:
        yield
    finally:
        torch.cuda.synchronize()
        green.pop_context()


@contextlib.contextmanager
def own_context():
    """From cuCtxCreate, which makes it current. Destroying it brings back the one before."""
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
    try:
        yield
    finally:
        assert driver.cuCtxDestroy_v2(context) == 0


@contextlib.contextmanager
def own_stream():
    """Of the current context. One from PyTorch's pool would stay there after that is destroyed."""
    driver, stream, non_blocking = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), 1
    assert driver.cuStreamCreate(ctypes.byref(stream), non_blocking) == 0
    try:
        yield torch.cuda.ExternalStream(stream.value)
    finally:
        assert driver.cuStreamDestroy_v2(stream) == 0


def check_order(x, two):
    """The total needs a workspace and two kernels."""
    for value in range(1, 4):
        torch.cuda._sleep(BUSY_CYCLES)
        x.fill_(value)
        y, u = MULTIPLY(x, two), TOTAL(x)
        assert (y == 2 * value).all()
        assert u.item() == pytest.approx(value**2 * len(x), rel=1e-5)


def test_calls_follow_pytorchs_work_in_one_green_context_after_another():
    x, two = torch.zeros(2**20, device="cuda"), torch.tensor(2.0, device="cuda")
    for _ in range(3):
        with green_context():
            check_order(x, two)
        check_order(x, two)


def test_a_graph_is_captured_in_a_green_context():
    x = torch.ones(1000, device="cuda")
    square = og.op("op captured_square(x[N]) -> y[N] { y[n] = x[n] * x[n] }")
    square(x)  # In the primary context.
    with green_context(), own_stream() as stream:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(stream):
            graph.capture_begin()
            y = square(x)
            graph.capture_end()
        x.fill_(3)
        graph.replay()
        assert (y == 9).all()
        del graph


def test_check_waits_for_a_range_error_in_a_green_context():
    x, at = torch.ones(3, device="cuda"), torch.tensor([7], device="cuda")
    with green_context():
        torch.cuda._sleep(BUSY_CYCLES)
        GATHER(x, at)
        with pytest.raises(og.RangeError, match="index 7 is out of range"):
            og.check()


def test_kernels_outlive_the_contexts_that_a_program_makes_and_destroys():
    triple = og.op("op triple(x[N]) -> y[N] { y[n] = 3 * x[n] }")
    x = np.arange(1000.0)
    with og.options(device="cuda"):
        for _ in range(3):
            with own_context():
                assert_array_equal(triple(x), 3 * x)
                with pytest.raises(og.RangeError, match="index 1000 is out of range"):
                    GATHER(x, [1000])
            assert_array_equal(triple(x), 3 * x)
