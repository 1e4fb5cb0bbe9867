"""Every way in which NumPy can lay out an array."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opgraft as og
from binding_ops import COPY, GATHER, MULTIPLY
from opgraft._core import process, runner
from opgraft._core.library import lib
from opgraft._frameworks.numpy import _prepare


def table():
    return np.arange(48, dtype=np.float32).reshape(6, 8)


def read_only():
    array = table()
    array.flags.writeable = False
    return array


def field_of_records():
    records = np.zeros((6, 8), [("tag", np.uint8), ("value", np.float32)])
    records["value"] = table()
    return records["value"]


VIEWS = {
    "dense": table,
    "transposed": lambda: table().T,
    "sliced": lambda: table()[1::2, 3:7],
    "reversed": lambda: table()[::-1, ::-2],
    "broadcast": lambda: np.broadcast_to(table()[2], (5, 8)),
    "overlapping": lambda: np.lib.stride_tricks.sliding_window_view(table()[0], 3),
    "offset by an element": lambda: table().ravel()[1:],
    "offset by a byte": lambda: np.frombuffer(b"\0" + table().tobytes(), np.float32, offset=1),
    "empty at an odd address": lambda: np.frombuffer(bytes(5), np.float32, count=0, offset=1),
    "field of records": field_of_records,
    "byte-swapped": lambda: table().astype(">f4"),
    "read-only": read_only,
    "empty": lambda: table()[:0],
    "empty inside": lambda: np.zeros((3, 0, 2), np.float32).T,
    "no axes": lambda: np.array(3, np.float32),
    "subclass": lambda: table().view(np.recarray),
}


@pytest.mark.parametrize("view", VIEWS)
def test_any_view_works(backend, view):
    x = VIEWS[view]()
    y = MULTIPLY(x, 2)
    assert type(y) is np.ndarray
    assert y.flags.c_contiguous
    assert y.flags.writeable
    assert_array_equal(y, 2 * x.astype(np.float32), strict=x.ndim > 0)
    assert_array_equal(COPY(x), x)
    assert MULTIPLY.grad(x, 2)["a"] == x.sum()


@pytest.mark.parametrize("view", VIEWS)
def test_copying_to_a_device_and_back(monkeypatch, view):
    """The CPU stands in for the GPU, so this tests the binding's part. The library copies."""
    monkeypatch.setattr(runner, "context", lambda *_: process.context(lib.OG_DEVICE_CPU, 0))
    op = og.op(MULTIPLY.source)  # Its plans are cached, and must not reach other tests.
    x = VIEWS[view]()
    with og.options(device="cuda"):
        assert_array_equal(op(x, 2), 2 * x)
        assert op.grad(x, 2)["a"] == x.sum()


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_an_output_has_the_memory_order_of_the_input_that_it_is_like(backend, dtype):
    x = np.arange(24).astype(dtype).reshape(2, 3, 4).transpose(1, 2, 0)
    assert COPY(x).strides == x.strides
    assert MULTIPLY.grad(x, 2)["x"].strides == x.strides
    assert MULTIPLY(x, 2).flags.c_contiguous


@pytest.mark.parametrize("dtype", [*"bBhHiIlLqQ", ">i2"])
def test_every_int_type(dtype):
    assert_array_equal(GATHER([5, 6, 7], np.array([2, 0], dtype)), [7, 5])


def test_the_cache_of_plans_is_bounded():
    with og.options(backend="reference"):
        for size in range(runner.CACHE_SIZE + 10):
            assert COPY(np.empty((0, size))).shape == (0, size)
    assert _prepare.cache_info().currsize == runner.CACHE_SIZE
