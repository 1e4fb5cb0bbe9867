"""The drop-in for torch_scatter, against PyTorch's reductions of one group at a time."""

import importlib.util
import math
import sys
from functools import partial

import pytest
import torch
from torch.testing import assert_close

import opgraft as og
from compat_cases import assert_same_with_gradients, launches_of
from groups import along, by_group, index_of
from opgraft.compat import torch_scatter
from opgraft.compat.torch_scatter.utils import broadcast

_REDUCTIONS = ["sum", "mean", "min", "max"]
_NAN, _INF = math.nan, math.inf

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
without_the_original = pytest.mark.skipif(
    importlib.util.find_spec("torch_scatter") is not None, reason="torch_scatter is installed"
)


@pytest.fixture(
    params=[
        "reference",
        "script",
        pytest.param("cpu", marks=pytest.mark.slow),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ]
)
def call(request):
    """Calls a function by name: on a back end, or in TorchScript, which takes plain PyTorch."""
    route = request.param
    if route == "script" and not hasattr(torch.jit, "script"):
        pytest.skip("this PyTorch has no TorchScript")

    def call(name, *args, **kwargs):
        function = getattr(torch_scatter, name)
        return (torch.jit.script(function) if route == "script" else function)(*args, **kwargs)

    options = {"backend": "reference"} if route == "reference" else {}
    with og.options(**options), torch.device("cuda" if route == "cuda" else "cpu"):
        yield call


@pytest.fixture
def interpreted():
    with og.options(backend="reference"):
        yield


def reals(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


# An index's own shape, the axis of a src [2, 7, 3, 2], and the index's shape beside that src.
_INDICES = [
    ((7,), 1, (1, 7, 1, 1)),
    ((2,), -1, (1, 1, 1, 2)),
    ((2, 7), -3, (2, 7, 1, 1)),
    ((1, 7, 3), 1, (1, 7, 3, 1)),
    ((2, 7, 3, 2), 2, (2, 7, 3, 2)),
]


@pytest.mark.parametrize(("shape", "dim", "aligned"), _INDICES, ids=str)
@pytest.mark.parametrize("reduce", [*_REDUCTIONS, "mul", "softmax"])
def test_a_scatter_broadcasts_its_index(call, reduce, shape, dim, aligned):
    src, index = reals(2, 7, 3, 2), torch.randint(3, shape)
    if reduce == "softmax":
        ours = call("scatter_softmax", src, index, dim, 4)
    else:
        ours = call("scatter", src, index, dim, None, 4, reduce)
    every = index.view(aligned).expand_as(src)
    expected = along(dim, partial(by_group, reduce, size=4), src, every)
    assert_same_with_gradients(ours, expected, src)
    assert ours.is_contiguous()


_OFFSETS = [[1, 3, 3, 6]], [[0, 0, 2, 7], [2, 5, 6, 6]]


@pytest.mark.parametrize("offsets", _OFFSETS, ids=["shared", "own"])
@pytest.mark.parametrize("reduce", _REDUCTIONS)
def test_segments_by_offsets(call, reduce, offsets):
    src, indptr = reals(2, 7, 3, 2), torch.tensor(offsets)
    pairs = zip(src, indptr.expand(2, -1), strict=True)
    expected = torch.stack([by_group(reduce, x, index_of(start, 7), 3) for x, start in pairs])
    assert_same_with_gradients(call("segment_csr", src, indptr, None, reduce), expected, src)


@pytest.mark.parametrize("reduce", _REDUCTIONS)
def test_segments_by_a_sorted_index(call, reduce):
    src, index = reals(2, 5, 3), torch.tensor([[0, 0, 2, 2, 3], [1, 1, 1, 2, 2]])
    expected = torch.stack([by_group(reduce, *each, 4) for each in zip(src, index, strict=True)])
    assert_same_with_gradients(call("segment_coo", src, index, reduce=reduce), expected, src)


def test_gathers(call):
    src, index = reals(2, 3, 2), torch.tensor([[0, 0, 2, 2], [1, 2, 2, 2]])
    indptr = torch.tensor([[0, 2, 2, 4], [0, 0, 1, 4]])
    for name, ints in ("gather_coo", index), ("gather_csr", indptr):
        expected = torch.stack([src[0][index[0]], src[1][index[1]]])
        assert_same_with_gradients(call(name, src, ints), expected, src)
        assert_close(call(name, src[1], ints[1]), expected[1])
    out = torch.full((5,), 9.0)
    assert call("gather_csr", torch.tensor([1.0, 2]), torch.tensor([1, 2, 4]), out) is out
    assert out.tolist() == [9, 1, 2, 2, 9]


@pytest.mark.parametrize(("reduce", "sign"), [("max", 1), ("min", -1)])
@pytest.mark.parametrize("name", ["scatter_{}", "segment_{}_coo", "segment_{}_csr"])
def test_an_extreme_is_the_first_of_equals_and_passes_over_nan(call, name, reduce, sign):
    src = sign * torch.tensor([-3, -1, -1, _NAN, 2, -_INF, _NAN, _INF, 0])
    ints = [0, 3, 3, 5, 7, 9] if name.endswith("csr") else [0, 0, 0, 2, 2, 3, 3, 4, 4]
    best, arg = call(name.format(reduce), src.requires_grad_(), torch.tensor(ints))
    assert (sign * best).tolist() == [-1, 0, 2, 0, _INF]
    assert arg.tolist() == [1, 9, 4, 9, 7]
    assert torch.autograd.grad(best.sum(), src)[0].tolist() == [0, 1, 0, 0, 1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("reduce", "expected"),
    [
        ("sum", [7, 3, 7]),
        ("mul", [9, 3, 12]),
        ("mean", [3.5, 3, 7]),
        ("min", [1, 3, 3]),
        ("max", [3, 3, 4]),
    ],
)
def test_out_takes_part_in_a_scatter(call, reduce, expected):
    src, index = torch.tensor([1.0, 4, 3], requires_grad=True), torch.tensor([0, 2, 0])
    out = torch.full((3, 2), 3.0)[:, 0]
    assert call("scatter", src, index, 0, out, None, reduce) is out
    assert out.tolist() == expected
    slopes = {"sum": [1, 1, 1], "mul": [9, 3, 3], "mean": [0.5, 1, 0.5]}
    slopes |= {"min": [1, 0, 0], "max": [0, 1, 0]}
    assert torch.autograd.grad(out.sum(), src)[0].tolist() == slopes[reduce]


def test_an_extreme_that_out_holds_has_no_place_and_offsets_overwrite_out(call):
    src, out = torch.tensor([1.0, 3, 4]), torch.full((3,), 3.0)
    assert call("scatter_max", src, torch.tensor([0, 0, 2]), 0, out)[1].tolist() == [3, 3, 2]
    assert call("segment_csr", src, torch.tensor([0, 2, 2, 3]), out, "min") is out
    assert out.tolist() == [1, 0, 4]


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.int64])
def test_ints_stay_exact(call, dtype):
    large = torch.iinfo(dtype).max - 2
    src = torch.tensor([-4, -1, large, 1], dtype=dtype)
    index, indptr = torch.tensor([0, 0, 2, 2]), torch.tensor([0, 2, 2, 4])
    expected = {"sum": [-5, 0, large + 1], "min": [-4, 0, 1], "max": [-1, 0, large]}
    expected["mean"] = [-2, 0, (large + 1) // 2]
    for reduce, values in expected.items():
        right = torch.tensor(values, dtype=dtype)
        assert_close(call("segment_csr", src, indptr, reduce=reduce), right)
        assert_close(call("segment_coo", src, index, reduce=reduce), right)
        if reduce == "mean":
            right[0] = -3  # Only a scatter rounds down.
        assert_close(call("scatter", src, index, reduce=reduce), right)


def test_a_mean_of_halves_may_have_more_terms_than_a_half_can_count(interpreted):
    src = torch.full((70_000,), 3, dtype=torch.float16)
    mean = torch_scatter.scatter_mean(src, torch.zeros(70_000, dtype=torch.int32))
    assert_close(mean, src[:1])


@pytest.mark.parametrize("reduce", _REDUCTIONS)
def test_no_elements(call, reduce):
    src, none = reals(0, 3), torch.zeros(0, dtype=torch.long)
    for result, size in [
        (call("scatter", src, none, 0, reduce=reduce), 0),
        (call("scatter", src, none, 0, None, 2, reduce), 2),
        (call("segment_csr", src, none, reduce=reduce), 0),
        (call("segment_csr", src, none.new_zeros(3), reduce=reduce), 2),
        (call("gather_csr", src, none), 0),
    ]:
        assert_close(result, src.new_zeros(size, 3))
        assert torch.autograd.grad(result.sum(), src)[0].shape == (0, 3)


def test_statistics(call):
    src, index = reals(6, 2), torch.tensor([2, 0, 2, 0, 0, 2])
    first, last, zeros = src[index == 0], src[index == 2], src.new_zeros(2)
    expected = torch.stack([first.logsumexp(0), zeros, last.logsumexp(0)])
    assert_same_with_gradients(call("scatter_logsumexp", src, index, 0), expected, src)
    first, last = src[index == 0], src[index == 2]
    for unbiased in True, False:
        expected = torch.stack([first.std(0, unbiased), zeros, last.std(0, unbiased)])
        ours = call("scatter_std", src, index, 0, unbiased=unbiased)
        assert_close(ours, expected, rtol=1e-6, atol=0)
    expected = by_group("softmax", src, index, 3).log()
    assert_same_with_gradients(call("scatter_log_softmax", src, index, 0), expected, src)


def test_logsumexp_takes_out_as_a_term_and_passes_over_nan(call):
    src, index = torch.tensor([1e3, _NAN, -_INF, 2]), torch.tensor([0, 0, 1, 3])
    assert call("scatter_logsumexp", src, index).tolist() == [1e3, 0, 0, 2]
    out = torch.tensor([1e3, 5, 6, -_INF])
    assert call("scatter_logsumexp", src, index, 0, out) is out
    assert_close(out, torch.tensor([1e3 + math.log(2), 5, 6, 2]))


def test_broadcast():
    other = torch.zeros(2, 3, 4)
    assert broadcast(torch.arange(3), other, -2)[1, :, 3].tolist() == [0, 1, 2]
    assert broadcast(torch.arange(6).view(3, 2).T, other, 1)[1, :, 3].tolist() == [1, 3, 5]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("scatter", {"reduce": "any"}, "reduce must be sum, add, mul, mean, min or max"),
        ("segment_coo", {"reduce": "mul"}, "reduce must be sum, add, mean, min or max"),
        ("segment_csr", {"reduce": "mul"}, "reduce must be sum, add, mean, min or max"),
        ("scatter_sum", {"dim": 1}, "dim is 1, but src has 1 axes"),
        ("segment_csr", {"out": torch.ones(4, 2)}, r"out must have shape \[2\], not \[4, 2\]"),
        ("gather_csr", {}, "indptr has 2 segments, but src has 3"),
    ],
)
def test_wrong_arguments(interpreted, name, arguments, message):
    with pytest.raises(og.ArgumentError, match=message):
        getattr(torch_scatter, name)(torch.ones(3), torch.tensor([0, 1, 3]), **arguments)


def test_wrong_tensors(interpreted):
    src, ints = torch.ones(3), torch.tensor([0, 2, 1])
    with pytest.raises(og.ArgumentError, match="index must hold ints"):
        torch_scatter.scatter_sum(src, src)
    with pytest.raises(og.ArgumentError, match="indptr must have 1 to 1 axes, but has 2"):
        torch_scatter.segment_csr(src, ints[None])
    with pytest.raises(og.ArgumentError, match="scatter_softmax: src must hold floating-point"):
        torch_scatter.scatter_softmax(ints, ints)
    with pytest.raises(og.RangeError, match="index 2 is out of range"):
        torch_scatter.scatter_max(src, ints, dim_size=2)
    with pytest.raises(og.RangeError, match="start"):
        torch_scatter.segment_csr(src, ints)


@pytest.mark.parametrize(
    "name",
    [name for name in torch_scatter.__all__ if name not in ("scatter_mul", "gather_coo")],
)
def test_our_kernels_do_the_work(interpreted, name):
    ints = torch.tensor([0, 1, 1, 3] if name.endswith("csr") else [0, 1, 1])
    launches, _ = launches_of(lambda: getattr(torch_scatter, name)(torch.ones(3), ints))
    assert launches > 0


def test_transforms(interpreted):
    src, index = reals(4, 5), torch.tensor([0, 2, 0, 2, 2])
    ours = partial(torch_scatter.scatter_softmax, index=index, dim_size=index.max() + 1)
    jacobians = torch.func.vmap(torch.func.jacfwd(ours))(src)
    formula = partial(by_group, "softmax", index=index, size=3)
    assert_close(jacobians[3], torch.autograd.functional.jacobian(formula, src[3]))


def test_plain_pytorch_takes_over_if_a_compiler_fails(monkeypatch):
    def fails(*_, **__):
        raise og.BackendError("no NVRTC")

    monkeypatch.setattr(og.ops, "segment_sum", fails)
    with pytest.warns(RuntimeWarning, match="leaves this call to plain PyTorch: no NVRTC"):
        total = torch_scatter.segment_csr(torch.tensor([1.0, 2, 4]), torch.tensor([0, 2, 3]))
    assert total.tolist() == [3, 4]


class Pool(torch.nn.Module):
    def forward(self, src, index, indptr):
        best, _ = torch_scatter.scatter_max(src, index, 0, dim_size=2)
        return best + torch_scatter.segment_mean_csr(src, indptr)


def test_a_compiled_graph_has_our_operator_and_an_exported_one_does_not(interpreted):
    inputs = reals(3, 2), torch.tensor([0, 1, 1]), torch.tensor([0, 1, 3])
    expected = by_group("max", *inputs[:2], 2) + by_group("mean", *inputs[:2], 2)
    compiled = torch.compile(Pool(), fullgraph=True, backend="aot_eager")
    launches, result = launches_of(lambda: compiled(*inputs))
    assert launches > 0
    assert_same_with_gradients(result, expected, inputs[0])
    exported = torch.export.export(Pool(), inputs)
    assert "opgraft.call" not in str(exported.graph)
    assert_close(exported.module()(*inputs), expected)


@without_the_original
def test_patch_offers_the_package_until_it_ends():
    with og.compat.patch():
        from torch_scatter import scatter
        from torch_scatter.composite.softmax import scatter_softmax
        from torch_scatter.scatter import scatter_add
        from torch_scatter.utils import broadcast as theirs

        assert importlib.util.find_spec("torch_scatter")
    ours = torch_scatter.scatter, torch_scatter.scatter_softmax, torch_scatter.scatter_add
    assert (scatter, scatter_softmax, scatter_add, theirs) == (*ours, broadcast)
    assert not [name for name in sys.modules if name.startswith("torch_scatter")]


@without_the_original
@pytest.mark.parametrize(("text", "is_left"), [("", True), ("raise OSError('symbol')", False)])
def test_patch_leaves_an_original_that_loads(tmp_path, monkeypatch, text, is_left):
    (tmp_path / "torch_scatter.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    with og.compat.patch():
        assert (importlib.import_module("torch_scatter") is not torch_scatter) == is_left
    sys.modules.pop("torch_scatter", None)
