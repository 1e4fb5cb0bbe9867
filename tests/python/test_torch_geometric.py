"""PyG computes the same under `patch`, where it finds a torch_scatter, as without one.

On the CPU, PyG calls torch_scatter only for offsets: in attention over sorted edges, and in pooling
by `ptr`. It calls `scatter` only on a GPU, so the tests call that function as PyG would.
"""

import importlib.util
import math
import subprocess
import sys
import textwrap
from unittest import mock

import pytest
import torch
from torch.testing import assert_close

pytest.importorskip("torch_geometric", reason="needs PyG")

import torch_geometric
from torch_geometric.utils import scatter, segment, softmax
from torch_geometric.utils._scatter import scatter_argmax

import opgraft as og
from bench.graph_network import Network, random_batch
from compat_cases import assert_same_with_gradients, launches_of, on_each_device

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("torch_scatter") is not None, reason="torch_scatter is installed"
)

_OPS_OF_THE_MODEL = "segment_sum", "segment_max", "scatter_max"


@pytest.fixture
def interpreted(monkeypatch):
    monkeypatch.setattr("opgraft.compat._torch_geometric._FEWEST_ELEMENTS", 2**15)
    with og.options(backend="reference"):
        yield


def loss_and_gradients(model, batch):
    loss = model(*batch).square().mean()
    return loss, torch.autograd.grad(loss, [batch[0], *model.parameters()])


@on_each_device
def test_a_model_trains_the_same_on_graphs_of_changing_size(device, monkeypatch):
    calls = {name: mock.Mock(wraps=getattr(og.ops, name)) for name in _OPS_OF_THE_MODEL}
    for name, spy in calls.items():
        monkeypatch.setattr(og.ops, name, spy)
    model = Network(width=32).to(device, torch.float64)
    compiles = []
    for step in range(5):
        x, *graphs = random_batch(nodes=8200 + 137 * step, edges=36_000 - 411 * step, width=32)
        batch = x.to(device, torch.float64).requires_grad_(), *(t.to(device) for t in graphs)
        theirs = loss_and_gradients(model, batch)
        before = og.stats()["compiles"]
        with og.compat.patch():
            ours = loss_and_gradients(model, batch)
        compiles.append(og.stats()["compiles"] - before)
        assert_close(ours, theirs)
    # In each step: attention's sum, its maximum and the pool's, and on a GPU that of SAGEConv.
    assert [spy.call_count for spy in calls.values()] == [5, 10, 5 * (device == "cuda")]
    assert not any(compiles[2:]), compiles


def awkward_messages():
    """Enough for our kernels, with ties at 0 and elsewhere, infinities, and empty groups."""
    src = torch.randint(-3, 3, (1024, 4, 8)).double()
    index = torch.randint(2, 300, (1024,)).sort().values
    index[:2], src[0], src[1] = torch.tensor([0, 1]), -math.inf, math.inf
    ptr = torch.searchsorted(index, torch.arange(302))
    return src.requires_grad_(), index, ptr


@pytest.mark.parametrize("rows", [1024, 20])
@pytest.mark.parametrize("reduce", ["min", "max", "mul"])
def test_a_scatter_treats_ties_and_infinities_as_pytorch_does(interpreted, reduce, rows):
    src, index, _ = awkward_messages()
    part = slice(2 if reduce == "mul" else 0, rows)
    x, index = src[part].transpose(0, 1), torch_geometric.Index(index[part])
    with og.compat.patch():
        offered = torch_geometric.typing.torch_scatter.scatter
        launches, ours = launches_of(lambda: offered(x, index, 1, dim_size=301, reduce=reduce))
    assert (launches > 0) == (rows == 1024 and reduce != "mul")
    assert_close(ours, scatter(x, index, 1, 301, reduce), rtol=0, atol=0)
    ours_and_theirs = ours, scatter(x, index, 1, 301, reduce)
    cotangent = torch.randn_like(ours)
    assert_close(*(torch.autograd.grad(y, src, cotangent, True) for y in ours_and_theirs))


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_segments_treat_ties_and_infinities_as_pytorch_does(interpreted, reduce):
    src, _, ptr = awkward_messages()
    with og.compat.patch():
        launches, ours = launches_of(lambda: segment(src, ptr, reduce))
    theirs = segment(src, ptr, reduce)
    assert launches > 0
    assert_close(ours, theirs)
    # PyTorch fails to share a negative gradient among ties.
    cotangent = torch.rand_like(ours)
    assert_close(*(torch.autograd.grad(y, src, cotangent) for y in (ours, theirs)))


@pytest.mark.parametrize(
    ("shape", "is_served"), [((2**15, 8), True), ((2**14, 8), False), ((2**16, 4), False)]
)
def test_pytorch_keeps_the_calls_on_which_it_is_faster(shape, is_served):
    src, ptr = torch.ones(shape), torch.tensor([0, 3, 5])
    with og.options(backend="reference"), og.compat.patch():
        launches, total = launches_of(lambda: segment(src, ptr))
    assert total[:, 0].tolist() == [3, 2]
    assert (launches > 0) == is_served


def test_attention_to_nothing_but_masked_edges_is_zero(interpreted):
    src, _, ptr = awkward_messages()
    scores = src.detach().clamp(max=9).requires_grad_()
    with og.compat.patch():
        ours = softmax(scores, ptr=ptr)
    assert not ours[0].any()
    assert_same_with_gradients(ours, softmax(scores, ptr=ptr), scores)


def test_the_place_of_a_maximum_is_unchanged():
    times, index = torch.tensor([3, 5, 5, 1, 2]), torch.tensor([0, 0, 0, 2, 2])
    with og.compat.patch():
        ours = scatter_argmax(times, index, dim_size=4)
    assert_close(ours, scatter_argmax(times, index, dim_size=4))


@pytest.mark.slow
def test_pyg_that_is_imported_under_patch_can_be_scripted_and_is_restored():
    # In a process of its own, since this one has imported PyG and TorchScript keeps what it made.
    script = """
        import opgraft as og, torch
        with og.compat.patch():
            from torch_geometric import typing
            from torch_geometric.utils import _scatter, _segment, scatter, segment
            assert typing.WITH_TORCH_SCATTER
            x, ints = torch.tensor([1.0, 2.0, 4.0]), torch.tensor([0, 2, 2])
            assert torch.jit.script(segment)(x, ints, "max").tolist() == [2, 0]
            assert torch.jit.script(scatter)(x, ints, reduce="max").tolist() == [1, 0, 4]
        assert not typing.WITH_TORCH_SCATTER
        assert typing.torch_scatter is _scatter.torch_scatter is _segment.torch_scatter is object
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True)
