"""The dispatcher's route on a GPU: streams, graphs, autocast and the deterministic flag."""

import pytest
import torch
import torchvision
from torch import func
from torch.testing import assert_close

import opgraft as og
from binding_ops import GATHER, MULTIPLY, TOTAL
from opgraft.compat import torchvision as vision

pytestmark = pytest.mark.gpu

BUSY_CYCLES = 200_000_000  # Long enough for work on a wrong stream to get ahead.
LENGTH = 2**20  # A total this long is folded across blocks, so it needs a workspace.


@pytest.fixture(autouse=True)
def _from_scratch():
    torch.compiler.reset()


def energy(x, a):
    return TOTAL(MULTIPLY(x, a))


def random(*shape):
    return torch.rand(shape, device="cuda", dtype=torch.float64)


def assert_is_energy(u, gradients, x, a):
    assert_close(u, (a * x).square().sum())
    assert_close(gradients, (2 * a * a * x, 2 * a * x.square().sum()))


def with_func(x, a):
    gradients, u = func.grad_and_value(energy, (0, 1))(x, a)
    return u, gradients


def test_reduce_overhead_replays_both_passes_on_new_data():
    compiled = torch.compile(energy, fullgraph=True, mode="reduce-overhead")
    for _ in range(5):  # One to warm up and one to record.
        torch.compiler.cudagraph_mark_step_begin()
        before = og.stats()["launches"]
        x, a = random(LENGTH).requires_grad_(), random().requires_grad_()
        u = compiled(x, a)
        value = u.detach().clone()  # The backward pass may take the graph's memory.
        assert_is_energy(value, torch.autograd.grad(u, (x, a)), x, a)
    assert og.stats()["launches"] == before


def test_a_graph_captures_a_transformed_function():
    x, a, graph, stream = random(LENGTH), random(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        with_func(x, a)
    with torch.cuda.graph(graph, stream=stream):
        u, gradients = with_func(x, a)
    for _ in range(2):
        x.uniform_()
        graph.replay()
        assert_is_energy(u, gradients, x, a)


def test_a_compiled_function_runs_on_the_current_stream():
    compiled = torch.compile(energy, fullgraph=True, backend="aot_eager")
    for _ in range(3):  # While the first compiles, the stream catches up.
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(BUSY_CYCLES)
            x, a = random(LENGTH).requires_grad_(), random().requires_grad_()
            u = compiled(x, a)
            assert_is_energy(u, torch.autograd.grad(u, (x, a)), x, a)


def test_a_hessian():
    x, a = random(3), random()
    assert_close(func.hessian(energy)(x, a), 2 * a * a * torch.eye(3).to(x))


def test_the_deterministic_flag_under_compile():
    x = torch.ones(8, device="cuda", requires_grad=True)
    at, cotangent = torch.randint(8, (LENGTH,), device="cuda"), random(LENGTH).float()
    expected = random(8).zero_().index_add_(0, at, cotangent.double())
    compiled = torch.compile(lambda x, at: GATHER(x, at), fullgraph=True, backend="aot_eager")
    torch.use_deterministic_algorithms(True)
    try:
        gradients = [torch.autograd.grad(compiled(x, at), x, cotangent)[0] for _ in range(5)]
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(torch.equal(gradient, gradients[0]) for gradient in gradients)
    assert_close(gradients[0], expected.float(), rtol=1e-4, atol=0)


def test_autocast_leaves_coordinates_whole():
    # In f16 these boxes would move by up to half a pixel.
    x = torch.rand(1, 4, 8, 1200, device="cuda").half()
    table = torch.tensor([[0, 1100.4, 1.3, 1107.6, 6.2]], device="cuda")
    compiled = torch.compile(vision.roi_align, fullgraph=True, backend="aot_eager")
    with torch.autocast("cuda", torch.float16):
        theirs = torchvision.ops.roi_align(x, table, 3)
        for roi_align in vision.roi_align, compiled:
            assert_close(roi_align(x, table, 3), theirs, rtol=2e-3, atol=2e-3)
