"""After each kind of failure, the next call works."""

import ctypes

import numpy as np
import pytest
import torch

import opgraft as og
from binding_ops import COPY, GATHER, MULTIPLY, run_python


@pytest.mark.parametrize("library", [np, torch], ids=["numpy", "torch"])
def test_a_failing_compiler(library, monkeypatch):
    op = og.op(f"op retried_in_{library.__name__}(x[N]) -> y[N] {{ y[i] = 2 * x[i] }}")
    with og.options(backend="compiled"):
        with monkeypatch.context() as environment:
            environment.setenv("CC", "cc --no-such-option")
            with pytest.raises(og.BackendError, match=r"(?s)CC chooses another.*no-such-option"):
                op(library.ones(2))
        assert op(library.ones(2)).tolist() == [2, 2]


def test_no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = """
        import opgraft as og
        for device in "cuda", "cpu", "cuda", "cpu":
            try:
                with og.options(device=device):
                    print(og.ops.scale(3.0, 2))
            except og.BackendError as error:
                print("NVIDIA driver" in str(error))
    """
    assert run_python(script).split() == ["True", "6.0"] * 2


@pytest.mark.gpu
def test_no_nvrtc(monkeypatch, tmp_path):
    op = og.op("op without_nvrtc(x[N]) -> y[N] { y[i] = 2 * x[i] }")
    x = torch.ones(2, device="cuda")
    with monkeypatch.context() as environment:
        environment.setenv("OPGRAFT_NVRTC", str(tmp_path / "libnvrtc.so"))
        with pytest.raises(og.BackendError, match="which OPGRAFT_NVRTC names"):
            op(x)
    assert op(x).tolist() == [2, 2]


def test_an_output_that_no_memory_holds(backend):
    op = og.op("op repeat(x[]; count: int) -> y[count] { y[i] = x }")
    with pytest.raises(MemoryError, match="allocate"):
        op(np.ones(()), count=2**50)
    x = torch.ones((), device=backend.device)
    with pytest.raises(RuntimeError, match="allocate"):
        op(x, count=2**38 if x.is_cuda else 2**50)
    assert op(x, count=2).tolist() == [1, 1]


def test_scratch_that_no_memory_holds():
    op = og.op("op bin(at[]: int; bins: int) -> y[] { acc h[bins]; h[at] += 1; y = h[0] }")
    with og.options(backend="reference"):
        with pytest.raises(og.BackendError, match="out of memory") as caught:
            op(2**50 - 1, bins=2**50)
        assert isinstance(caught.value, MemoryError)
        assert op(0, bins=2) == 1


class Placed:
    """Host memory, which DLPack is told is on this kind of device."""

    def __init__(self, kind):
        self.kind = {"cpu": 1, "cuda": 2}[kind]

    def __dlpack_device__(self):
        return self.kind, 0

    def __dlpack__(self, stream=None):
        capsule = np.ones(2).__dlpack__()
        pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_int32.from_address(tensor + 8).value = self.kind  # The field after the address.
        return capsule


def test_arrays_on_two_devices():
    with pytest.raises(og.ArgumentError, match="input a is on GPU 0, but x is on the CPU"):
        MULTIPLY(Placed("cpu"), Placed("cuda"))
    x = torch.ones(2)
    with pytest.raises(og.ArgumentError, match="input a is on meta, but x is on cpu"):
        MULTIPLY(x, x.to("meta"))
    assert MULTIPLY(x, x).tolist() == [1, 1]


def test_an_index_past_a_size_is_a_range_error_whatever_was_called_before(backend):
    op = og.op(f"op pair_on_{backend.name}(x[N], w[M]) -> y[N] {{ y[i] = x[i] * w[i] }}")
    x = np.ones(200)
    for good in [], [100, 101]:  # The sizes are compiled in, and then they are arguments.
        for count in good:
            assert op(x[:count], x[:count]).sum() == count
        with pytest.raises(og.RangeError, match="index 109 is out of range for axis 0 of w"):
            op(x[:110], x[:109])


def require_good_calls():
    x = torch.arange(3.0, device="cuda", requires_grad=True)
    for _ in range(3):
        y = GATHER(x, [2, 2, 0])
        assert y.tolist() == [2, 2, 0]
        assert torch.autograd.grad(y.sum(), x)[0].tolist() == [1, 0, 2]
    og.check()


@pytest.mark.gpu
@pytest.mark.parametrize("index", [3, -1, 2**40])
@pytest.mark.parametrize("op", [GATHER, GATHER.vjp(["x"])], ids=["read", "write"])
def test_a_range_error_on_a_gpu_is_raised_once_by_the_next_call(op, index):
    at = torch.full((100_000,), index, device="cuda")
    inputs = torch.ones(3, device="cuda"), at, torch.ones(len(at), device="cuda")
    result = op(*inputs[: len(op.inputs)])
    assert not result.cpu().any()  # A read gives 0, and a write is dropped.
    with pytest.raises(og.RangeError, match=f"index {index} is out of range for axis 0 of"):
        COPY(inputs[0])
    require_good_calls()


@pytest.mark.gpu
def test_a_range_error_in_a_replayed_graph():
    x, at = torch.arange(3.0, device="cuda"), torch.zeros(1, dtype=torch.int64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = GATHER(x, at)
    for bad in 7, 8:
        at.fill_(bad)
        graph.replay()
        with pytest.raises(og.RangeError, match=f"index {bad} is out of range"):
            og.check()
        at.fill_(2)
        graph.replay()
        assert y.item() == 2
        require_good_calls()
