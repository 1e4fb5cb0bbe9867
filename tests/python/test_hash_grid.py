"""`hash_grid` against its definition in Python's ints, and the table of its levels."""

import itertools
import math

import numpy as np
import pytest
import torch
from torch import inf, nan

import opgraft as og
from oracles import assert_close, assert_matches_formula
from sweeps import sweep

PRIMES = (1, 2654435761, 805459861, 3674653429)


def row_of(vertex, resolution, size):
    if resolution ** len(vertex) <= size:
        return sum(v * resolution**axis for axis, v in enumerate(vertex)) % 2**32 % size
    index = 0
    for v, prime in zip(vertex, PRIMES, strict=False):
        index ^= v * prime % 2**32
    return index % size


def point_by_point(x, table, scale, resolution, start):
    def encode(point, level):
        position = scale[level] * point + 0.5
        cell = [math.floor(each) for each in position.tolist()]
        first, end = start[level : level + 2].tolist()
        blend = 0
        for vertex in itertools.product(*([low, low + 1] for low in cell)):
            weight = math.prod(1 - (position - torch.tensor(vertex)).abs())
            row = first + row_of(vertex, resolution[level].item(), end - first)
            blend = blend + weight * table[row]
        return blend

    return torch.stack([torch.cat([encode(p, level) for level in range(len(scale))]) for p in x])


@sweep("dimensions", [(1,), (2,), (3,), (4,)], [(1,)])
def test_dense_and_hashed_levels_inside_the_cube_and_out(backend, dimensions):
    # One fits exactly, one has rows to spare, one lacks a row, and the power of the last wraps.
    resolution = torch.tensor([2, 3, 4, 2**16])
    sizes = [2**dimensions, 3**dimensions + 4, 4**dimensions - 1, 37]
    start = torch.tensor([0, *itertools.accumulate(sizes)])
    x = 1.6 * torch.rand(5, dimensions, dtype=torch.float64) - 0.5
    table = torch.randn(start[-1], 2, dtype=torch.float64)
    inputs = [x, table, resolution.double() - 1.25, resolution, start]
    assert_matches_formula(og.ops.hash_grid, inputs, backend.device, formula=point_by_point)


@sweep("dtype", [(torch.float16,), (torch.bfloat16,)], [])
def test_a_half_table_with_points_in_f32(backend, dtype):
    levels = [*map(torch.tensor, og.hash_grid_levels(2, levels=3, base=4, log2_size=5))]
    inputs = [torch.rand(50, 2), torch.randn(levels[-1][-1], 2, dtype=dtype), *levels]
    y, _, d_table, _ = assert_matches_formula(og.ops.hash_grid, inputs, backend.device)
    assert (y.dtype, d_table.dtype) == (torch.float32, dtype)


def test_a_point_that_is_not_finite_spoils_only_its_own_features(backend):
    x = torch.tensor([[0.25], [nan], [inf], [3e9]], device=backend.device)
    y = og.ops.hash_grid(x, [[1.0], [5], [9]], [1.0], [2], [0, 3]).flatten()
    assert y.isnan().tolist() == [False, True, True, False]
    assert y[0] == 4


def test_a_level_that_leaves_the_table_is_a_range_error(backend):
    x = torch.full((4, 1), 0.25, device=backend.device)
    with pytest.raises(og.RangeError, match=r"(?s)hash_grid.*index 3 is out of range.*table"):
        og.ops.hash_grid(x, [[1.0], [5], [9]], [1.0], [2], [2, 5]), og.check()


@pytest.mark.parametrize(("points", "levels", "features"), [(0, 1, 1), (1, 0, 1), (1, 1, 0)])
def test_empty_tensors(backend, points, levels, features):
    layout = torch.ones(levels), torch.full((levels,), 2), 4 * torch.arange(levels + 1)
    inputs = [
        x.to(backend.device) for x in (torch.rand(points, 2), torch.rand(4, features), *layout)
    ]
    assert og.ops.hash_grid(*inputs).shape == (points, levels * features)
    assert not any(each.any() for each in og.ops.hash_grid.grad(*inputs).values())


@pytest.mark.parametrize("dimensions", [0, 5])
def test_points_must_have_one_to_four_dimensions(dimensions):
    with pytest.raises(og.ArgumentError, match="1 to 4 dimensions"):
        og.ops.hash_grid(np.zeros((1, dimensions)), np.zeros((8, 1)), [1.0], [2], [0, 8])


def test_levels_are_rounded_up_to_eight_rows_and_capped():
    scale, resolution, start = og.hash_grid_levels(2, levels=4, base=3, growth=1.5, log2_size=6)
    assert_close(torch.tensor(scale), [2, 3.5, 5.75, 9.125])
    assert resolution == [3, 5, 7, 11]
    assert np.diff(start, prepend=0).tolist() == [0, 16, 32, 56, 64]


def test_levels_are_computed_in_f32():
    # In f64 the last scale is a little over 31, which would make its resolution 33.
    growth = math.nextafter(math.sqrt(2), 2)
    scale, resolution, _ = og.hash_grid_levels(3, levels=3, growth=growth)
    assert scale == np.float32(scale).tolist()
    assert resolution == [16, 23, 32]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"dimensions": 5}, "dimensions must be from 1 to 4, but got 5"),
        ({"levels": 0}, "levels must be at least 1"),
        ({"base": nan}, "base must be at least 1, but got nan"),
        ({"levels": 2.0}, "levels must be an int"),
        ({"base": "16"}, "base must be a number"),
        ({"growth": 0.5}, "growth must be at least 1"),
        ({"log2_size": 2**19}, "log2_size must be from 0 to 32"),
        ({"levels": 200}, "the finest resolution must be at most 2"),
    ],
)
def test_wrong_levels(wrong, message):
    with pytest.raises(og.ArgumentError, match=message):
        og.hash_grid_levels(**{"dimensions": 3} | wrong)
