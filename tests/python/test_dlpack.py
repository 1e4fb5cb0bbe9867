"""CuPy's arrays, and those of libraries that opgraft knows only through DLPack."""

import gc
import types
import weakref

import numpy as np
import pytest
import torch

import opgraft as og
from framework_ops import NEAREST, PICK, WAVE

X = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)
W = np.linspace(-1, 1, 4, dtype=np.float32)


class Wrapped:
    """An array of a library that has nothing but the first version of DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def check_wave(library, to_host):
    """On a view that is transposed, reversed and off its alignment."""
    x, host = library.asarray(X).T[1:, ::-1], X.T[1:, ::-1]
    y, total = WAVE(x, library.asarray(W), gain=2)
    gradients = WAVE.grad(x, W.tolist(), gain=2)
    pulled = WAVE.pullback(x, W.tolist())[1](y, 0, wrt=["x"])
    for result, expected in [
        (y, 2 * np.sin(host * W)),
        (total, np.sum(host * np.exp(W))),
        (gradients["x"], 2 * W * np.cos(host * W) + np.exp(W)),
        (pulled["x"], 2 * np.sin(host * W) * W * np.cos(host * W)),
    ]:
        assert type(result) is type(x)
        assert result.dtype == x.dtype
        np.testing.assert_allclose(to_host(result), expected, atol=1e-5)


def test_an_array_api_library_gets_its_own_arrays_back(backend):
    library = pytest.importorskip("array_api_strict")

    check_wave(library, np.from_dlpack)
    _, which, near = NEAREST(library.asarray([0.0, 5.0]), [4.0, 0.1])
    assert (which.dtype, near.dtype) == (library.int64, library.bool)
    assert [np.from_dlpack(each).tolist() for each in (which, near)] == [[1, 0], [True, False]]


def test_a_bare_producer_gets_numpy_arrays_and_keeps_its_memory():
    source = X.copy()
    alive = weakref.ref(source)
    y = og.ops.scale(Wrapped(source[:, ::2]), 2)
    np.testing.assert_array_equal(y, 2 * X[:, ::2], strict=True)
    del source
    gc.collect()
    assert alive() is None


def test_errors():
    with pytest.raises(og.ArgumentError, match=r"input x must hold .* but got complex64"):
        og.ops.scale(Wrapped(X * 1j), 2)
    with pytest.raises(og.ArgumentError, match="must come from one library"):
        og.ops.scale(Wrapped(X), torch.ones(1))


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.mark.gpu
def test_cupy(cupy):
    check_wave(cupy, cupy.asnumpy)
    same_order = og.op("op f(x[N, M]) -> y like x { y[i, j] = x[i, j] }")
    x = cupy.asarray(X).T
    assert same_order(x).strides == x.strides
    assert same_order(x[:0]).shape == (0, 4)
    np.testing.assert_array_equal(same_order(x).get(), X.T)


@pytest.mark.gpu
def test_cupy_runs_on_the_current_stream_with_memory_from_its_pool(cupy):
    x = cupy.ones(1 << 20, cupy.float32)
    a = cupy.full((), 3, cupy.float32)
    og.ops.scale(x, a)
    used = cupy.get_default_memory_pool().used_bytes()
    # A graph holds only what is queued on the stream that is being captured.
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.cuda.Device().synchronize()
        stream.begin_capture()
        y = og.ops.scale(x, a)
        graph = stream.end_capture()
        a.fill(5)
        graph.launch(stream)
        stream.synchronize()
        assert float(y.min()) == float(y.max()) == 5
    assert cupy.get_default_memory_pool().used_bytes() >= used + x.nbytes


@pytest.mark.gpu
def test_a_producer_on_the_gpu(cupy):
    def empty(shape, dtype, device):
        return Standard(cupy.empty(shape, dtype))

    class Standard(Wrapped):
        device = "the GPU"

        def __array_namespace__(self):
            return types.SimpleNamespace(empty=empty, float32=cupy.float32)

    with cupy.cuda.Stream(non_blocking=True):
        x, at = cupy.asarray(W) * 3, cupy.asarray([3, 0])
        y = PICK(Standard(x), Standard(at))
    np.testing.assert_array_equal(y.array.get(), 3 * W[[3, 0]])
    with pytest.raises(og.Error, match="does not follow the array API standard"):
        PICK(Wrapped(x), Wrapped(at))
