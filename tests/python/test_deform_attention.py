"""`deform_attention` against sampling level by level, and at its edges."""

import pytest
import torch
from torch import inf, nan

import opgraft as og
from bench.torch_formulas import deform_attention_by_level
from oracles import assert_close, assert_matches_formula, random_points
from sweeps import sweep

op = og.ops.deform_attention


def one_level(where, device, shape=(2, 2), start=0):
    """The image [[1, 2], [3, 4]], and a query for each (x, y)."""
    value = torch.tensor([1.0, 2, 3, 4]).view(1, 4, 1, 1)
    where = torch.tensor(where).view(1, -1, 1, 1, 1, 2)
    levels = torch.tensor([shape]), torch.tensor([start])
    return [x.to(device) for x in (value, *levels, where, torch.ones(where.shape[:-1]))]


def test_levels_may_lie_in_any_order_with_gaps_between(backend):
    def by_level(value, shapes, start, where, weight):
        return deform_attention_by_level(shapes, start)(value, where, weight)

    shapes, start = torch.tensor([[3, 4], [1, 1], [2, 5]]), torch.tensor([14, 0, 2])
    where = random_points((2, 5, 3, 3, 2), shapes.flip(1)[:, None])
    inputs = [torch.randn(2, 28, 3, 4), shapes, start, where, torch.randn(where.shape[:-1])]
    assert_matches_formula(op, inputs, backend.device, formula=by_level)


def test_a_point_off_the_image_or_not_finite_adds_nothing(backend):
    # Just past the end of the first row lies the second, which must not show.
    where = [[0.75, 0.25], [1, 0.25], [1.25, 0.25], [nan, 0.5], [0.5, inf], [-3e9, 3e9]]
    inputs = one_level(where, backend.device)
    gradients = op.grad(*inputs)
    assert_close(op(*inputs).flatten(), [2, 1, 0, 0, 0, 0])
    assert_close(gradients["value"].flatten(), [0, 1.5, 0, 0])
    assert_close(gradients["weight"].flatten(), [2, 1, 0, 0, 0, 0])
    assert not gradients["where"][:, 2:].any()


@pytest.mark.parametrize("level", [{"shape": (3, 2)}, {"start": 1}, {"start": -4}], ids=str)
@pytest.mark.parametrize("call", [op, op.grad], ids=["forward", "backward"])
def test_a_level_that_leaves_value_is_a_range_error(backend, level, call):
    inputs = one_level([[0.7, 0.7]] * 6, backend.device, **level)
    with pytest.raises(og.RangeError, match=r"(?s)deform_attention.*out of range.*value"):
        call(*inputs), og.check()


@sweep("empty", zip("BSMDQLP"), [("S",), ("L",)])
def test_empty_tensors_give_zeros(backend, empty):
    b, s, m, d, q, levels, p = (int(size != empty) for size in "BSMDQLP")
    shapes, start = torch.full((levels, 2), s), torch.zeros(levels, dtype=torch.int64)
    where, weight = torch.rand(b, q, m, levels, p, 2), torch.rand(b, q, m, levels, p)
    inputs = [x.to(backend.device) for x in (torch.rand(b, s, m, d), shapes, start, where, weight)]
    y = op(*inputs)
    assert y.shape == (b, q, m * d)
    assert not any(each.any() for each in (y, *op.grad(*inputs).values()))
