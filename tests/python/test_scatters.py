"""The catalogue's scatters and segments against PyTorch's reductions of one group at a time."""

import math

import pytest
import torch

import opgraft as og
from groups import by_group, index_of
from oracles import assert_close, assert_matches_formula
from sweeps import sweep

_NAMES = [
    f"{kind}_{reduce}"
    for kind in ("scatter", "segment")
    for reduce in ("sum", "mean", "max", "min", "softmax")
]
_FORMATS = [(torch.float64, 3), (torch.float32, 1), (torch.float16, 1), (torch.bfloat16, 1)]

# Segments of 3, 0, 1, 66 and 0 rows, with a row before them and two after.
_START = torch.tensor([1, 4, 4, 5, 71, 71])
_ROWS = 73


def grouping(name, rows=_ROWS, start=_START):
    """The op's int input, and its attributes. No index names the first or the last group."""
    if name.startswith("segment"):
        return start, {}
    return torch.randint(1, 4, (rows,)), {"size": 5}


def formula_of(name):
    kind, _, reduce = name.partition("_")
    if kind == "scatter":
        return lambda x, index, size: by_group(reduce, x, index, size)
    return lambda x, start: by_group(reduce, x, index_of(start, len(x)), len(start) - 1)


@sweep(
    "name,dtype,order",
    [(name, *each) for name in _NAMES for each in _FORMATS],
    [(name, torch.float32, 1) for name in _NAMES],
)
def test_values_and_gradients(backend, name, dtype, order):
    ints, attributes = grouping(name)
    inputs = torch.randn(_ROWS, 3).to(dtype), ints
    op, formula = getattr(og.ops, name), formula_of(name)
    assert_matches_formula(op, inputs, backend.device, attributes, order, formula=formula)


@pytest.mark.parametrize("name", _NAMES)
def test_second_derivatives_match_finite_differences(name):
    ints, attributes = grouping(name, 6, torch.tensor([1, 4, 4, 5]))
    with og.options(backend="reference"):
        assert og.gradcheck(getattr(og.ops, name), (torch.randn(6, 2), ints), attributes, order=2)


@pytest.mark.parametrize("name", _NAMES)
def test_each_member_of_a_batch_may_have_groups_of_its_own(name):
    first, attributes = grouping(name)
    second, _ = grouping(name, start=torch.tensor([0, 0, 9, 30, 31, 73]))
    x = torch.randn(2, _ROWS, 3)
    with og.options(backend="reference"):
        ours = getattr(og.ops, name)(x, torch.stack([first, second]), **attributes)
    for result, *inputs in zip(ours, x, (first, second), strict=True):
        assert_close(result, formula_of(name)(*inputs, **attributes))


def two_groups_of_three(name, x):
    if name.startswith("segment"):
        return getattr(og.ops, name)(x[:, None], [0, 3, 6])[:, 0]
    return getattr(og.ops, name)(x[:, None], [0, 0, 0, 1, 1, 1], size=2)[:, 0]


@sweep("name", [(name,) for name in _NAMES if name[-4:] in ("_max", "_min")], [])
def test_the_first_of_equal_extremes_gets_the_gradient_and_nan_wins(backend, name):
    sign = 1 if name.endswith("max") else -1
    x = sign * torch.tensor([-5, -2, -2, 1, math.nan, 7], device=backend.device)
    y = two_groups_of_three(name, x.requires_grad_())
    assert y[0] == -2 * sign
    assert y[1].isnan()
    assert torch.autograd.grad(y[0], x)[0].tolist() == [0, 1, 0, 0, 0, 0]


@sweep("name", [("scatter_softmax",), ("segment_softmax",)], [])
def test_a_softmax_takes_huge_and_masked_scores(backend, name):
    x = torch.tensor([1e4, 1e4, -math.inf, -1e4, -1e4 - 1, -1e9], device=backend.device)
    assert_close(two_groups_of_three(name, x), x.cpu().view(2, 3).softmax(1).flatten())


def test_a_size_that_keeps_changing_seldom_compiles():
    before = og.stats()["compiles"]
    for size in range(1000, 1200, 20):
        x, index = torch.randn(9 * size, 2), torch.randint(size, (9 * size,))
        expected = torch.zeros(size, 2).index_add(0, index, x)
        assert_close(og.ops.scatter_sum(x, index, size=size), expected)
    assert og.stats()["compiles"] - before <= 2


@pytest.mark.parametrize("name", _NAMES)
def test_a_bad_index_or_offset_is_a_range_error(name):
    _, attributes = grouping(name)
    bad = [[0, 5, 1], [0, -1, 1]] if attributes else [[0, 2, 1], [0, 1, 4], [-1, 0, 3]]
    for ints in bad:
        with og.options(backend="reference"), pytest.raises(og.RangeError, match=name):
            getattr(og.ops, name)(torch.ones(3, 1), ints, **attributes)
