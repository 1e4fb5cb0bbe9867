"""`soft_dtw` against a soft minimum over every path."""

import math

import pytest
import torch

import opgraft as og
from oracles import assert_close, assert_matches_formula
from sweeps import sweep


def paths_to(i, j):
    if i < 0 or j < 0:
        return []
    before = (
        [[]] if i == j == 0 else paths_to(i - 1, j - 1) + paths_to(i - 1, j) + paths_to(i, j - 1)
    )
    return [[*path, (i, j)] for path in before]


def by_every_path(cost, gamma=1.0):
    paths = paths_to(cost.shape[-2] - 1, cost.shape[-1] - 1)
    totals = torch.stack([sum(cost[..., i, j] for i, j in path) for path in paths])
    return -gamma * (-totals / gamma).logsumexp(0)


@sweep(
    "shape,dtype,order",
    [(shape, torch.float64, 2) for shape in [(2, 3, 4), (4, 2), (1, 5), (1, 1)]]
    + [((2, 3, 4), dtype, 1) for dtype in (torch.float32, torch.float16, torch.bfloat16)],
    [((2, 3, 4), torch.float64, 2), ((2, 3, 4), torch.bfloat16, 1)],
)
def test_values_and_derivatives(backend, shape, dtype, order):
    cost, attributes = torch.rand(shape).to(dtype), {"gamma": 0.3}
    assert_matches_formula(
        og.ops.soft_dtw, [cost], backend.device, attributes, order, formula=by_every_path
    )


def test_a_band_of_infinite_costs_leaves_the_derivatives_finite(backend):
    cost = torch.rand(2, 3, 4, dtype=torch.float64)
    cost[:, 0, 2:] = cost[:, 2, 0] = math.inf
    assert_matches_formula(og.ops.soft_dtw, [cost], backend.device, order=2, formula=by_every_path)


@pytest.mark.parametrize("gamma", [0, 1e-3])
def test_when_cold_the_gradient_marks_the_cheapest_path(backend, gamma):
    cost = torch.tensor([[1.0, 2, 9, 9], [9, 9, 3, 9], [9, 9, 9, 4]], device=backend.device)
    total, pull = og.ops.soft_dtw.pullback(cost.double(), gamma=gamma)
    assert_close(total, 10)
    assert_close(pull(torch.ones_like(total))["cost"], cost.cpu() < 9)


def test_without_costs_it_counts_the_paths_of_a_large_lattice(backend):
    delannoy = sum(math.comb(69, k) * math.comb(44, k) * 2**k for k in range(45))
    assert_close(og.ops.soft_dtw(torch.zeros(70, 45, device=backend.device)), -math.log(delannoy))


@pytest.mark.parametrize(
    ("shape", "gamma", "message"),
    [((0, 3), 1, "the sequences must not be empty"), ((2, 3), -1, "gamma must not be negative")],
)
def test_wrong_arguments(shape, gamma, message):
    with pytest.raises(og.ArgumentError, match=message):
        og.ops.soft_dtw(torch.ones(shape), gamma=gamma)
