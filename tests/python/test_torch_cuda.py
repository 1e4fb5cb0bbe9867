"""Streams, graphs, memory and devices."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.testing import assert_close

import opgraft as og
from binding_ops import GATHER, MULTIPLY, TOTAL

pytestmark = pytest.mark.gpu

BUSY_CYCLES = 200_000_000  # Long enough for work on a wrong stream to get ahead.


def energy_and_gradient(x):
    """A total this long is folded across blocks, so it needs a workspace."""
    u = TOTAL(MULTIPLY(x, 2))
    return u, torch.autograd.grad(u, x)[0]


def ones():
    return torch.ones(2**20, device="cuda", requires_grad=True)


def test_each_call_is_on_the_current_stream():
    x = ones()
    energy_and_gradient(x)
    for value in 2, 3:
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(BUSY_CYCLES)
            x = ones().detach().mul_(value).requires_grad_()
            u, gradient = energy_and_gradient(x)
            assert u.item() == pytest.approx(4 * value**2 * len(x), rel=1e-5)
            assert_close(gradient, 8 * x)


def test_a_graph_replays_both_passes_on_new_data():
    x, graph, stream = ones(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        energy_and_gradient(x)
    with torch.cuda.graph(graph, stream=stream):
        u, gradient = energy_and_gradient(x)
    for value in 2, 3:
        x.detach().fill_(value)
        graph.replay()
        assert u.item() == pytest.approx(4 * value**2 * len(x), rel=1e-5)
        assert_close(gradient, 8 * x)


def test_memory_comes_from_pytorch_and_goes_back():
    x = ones().detach()
    gc.collect()
    before = torch.cuda.memory_stats()["requested_bytes.all.current"]
    y = MULTIPLY(x, x)
    TOTAL(y)
    assert torch.cuda.memory_stats()["requested_bytes.all.current"] == before + y.nbytes


def test_a_thread_that_has_never_used_cuda():
    x = ones().detach()
    with ThreadPoolExecutor(1) as pool:
        assert_close(pool.submit(MULTIPLY, x, x).result(), x)


def test_a_range_error_comes_from_the_next_check():
    x = torch.ones(3, device="cuda")

    def gather_and_check(index):
        y = GATHER(x, [index])
        og.check()
        return y

    with pytest.raises(og.RangeError, match=r"gather.*x.*7"):
        gather_and_check(7)
    assert gather_and_check(2) == 1


def test_tensors_on_two_devices_are_refused():
    with pytest.raises(og.ArgumentError, match="input a is on cpu, but x is on cuda:0"):
        MULTIPLY(ones(), torch.ones(()))


def test_host_tensors_go_to_the_gpu_and_back():
    x = torch.arange(3.0, requires_grad=True)
    with og.options(device="cuda"):
        u = TOTAL(x)
    u.backward()
    assert_close((u, x.grad), (torch.tensor(5.0), 2 * x))


def test_each_gpu_runs_its_own_tensors():
    for index in range(torch.cuda.device_count()):
        x = torch.ones(3, device=f"cuda:{index}", requires_grad=True)
        assert_close(energy_and_gradient(x)[1], 8 * x)
        assert torch.cuda.current_device() == 0
