"""`grid_sample_2d` and `grid_sample_3d` in every mode, against PyTorch and at their edges."""

from itertools import product

import pytest
import torch
from torch import inf, nan

import opgraft as og
from bench.torch_formulas import grid_sample_2d as pytorchs
from oracles import assert_close, assert_matches_formula, random_points
from sweeps import sweep

OPS = {2: og.ops.grid_sample_2d, 3: og.ops.grid_sample_3d}
KINDS = [(2, "bilinear"), (2, "nearest"), (2, "bicubic"), (3, "bilinear"), (3, "nearest")]
PADDINGS = ["zeros", "border", "reflection"]
MODES = [(*kind, *rest) for kind, *rest in product(KINDS, PADDINGS, [False, True])]


def in_every_mode(*quick):
    return sweep("axes,mode,padding,aligned", MODES, quick)


def attributes(mode, padding, aligned):
    return {"mode": mode, "padding": padding, "align_corners": aligned}


def scene(extents, points=9):
    """Two images, and points as far as three reflections away."""
    grid = torch.randn(2, *[1] * (len(extents) - 1), points, len(extents), dtype=torch.float64)
    return [torch.randn(2, 3, *extents, dtype=torch.float64), grid**3]


def along_a_row(axes, row, at, device):
    """An image of one row, and a grid of points on it."""
    x = torch.as_tensor(row, device=device).view(*[1] * (axes + 1), -1)
    grid = torch.zeros(*[1] * axes, len(at), axes, device=device)
    grid[..., 0] = torch.tensor(at)
    return x, grid


@in_every_mode(
    (2, "bilinear", "reflection", True),
    (2, "nearest", "zeros", True),
    (2, "bicubic", "border", False),
    (3, "bilinear", "border", True),
    (3, "nearest", "reflection", False),
)
def test_values_and_gradients_are_pytorchs(backend, axes, mode, padding, aligned):
    inputs, chosen = scene((3, 4, 5)[-axes:], points=40), attributes(mode, padding, aligned)
    assert_matches_formula(OPS[axes], inputs, backend.device, chosen, formula=pytorchs)


@in_every_mode()
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_images_and_grids(backend, axes, mode, padding, aligned, dtype):
    inputs = [x.to(dtype) for x in scene((3, 4, 5)[-axes:])]
    chosen = attributes(mode, padding, aligned)
    assert_matches_formula(OPS[axes], inputs, backend.device, chosen, formula=pytorchs)


@in_every_mode()
def test_an_image_of_one_pixel(backend, axes, mode, padding, aligned):
    inputs, chosen = scene((1,) * axes), attributes(mode, padding, aligned)
    assert_matches_formula(OPS[axes], inputs, backend.device, chosen, formula=pytorchs)


@in_every_mode()
def test_second_derivatives(backend, axes, mode, padding, aligned):
    extents = (2, 2, 3)[-axes:]
    grid = 2 * random_points((*[1] * axes, 3), extents[::-1]) - 1
    inputs = torch.randn(1, 1, *extents).numpy(), grid.numpy()
    og.gradcheck(OPS[axes], inputs, attributes(mode, padding, aligned), order=2)


@in_every_mode((2, "bicubic", "zeros", False), (2, "bilinear", "border", False))
def test_positions_that_are_huge_or_not_finite(backend, axes, mode, padding, aligned):
    # PyTorch is no guide here: on the CPU its backward crashes.
    x, grid = along_a_row(axes, [10.0, 20, 40], [nan, -inf, inf, -3e9, 3e9], backend.device)
    y, pull = OPS[axes].pullback(x, grid, **attributes(mode, padding, aligned))
    gradients = pull(torch.ones_like(y))
    assert all(each.isfinite().all() for each in (y, *gradients.values()))
    if padding != "reflection":
        zeros = padding == "zeros"
        assert_close(y.flatten(), [0] * 5 if zeros else [10, 10, 40, 10, 40])
        assert_close(gradients["x"].flatten(), [0] * 3 if zeros else [3, 0, 2])
        assert_close(gradients["grid"].abs().sum(), 0)


@sweep("axes,padding", product(OPS, PADDINGS), [(2, "zeros"), (2, "border")])
def test_the_slope_on_the_first_and_last_pixel(backend, axes, padding):
    x, grid = along_a_row(axes, [10.0, 20, 40, 80], [-1.0, 1], backend.device)
    y, pull = OPS[axes].pullback(x, grid, padding=padding, align_corners=True)
    assert y.flatten().tolist() == [10, 80]
    slopes = pull(torch.ones_like(y))["grid"][..., 0].flatten().tolist()
    assert slopes == ([15, -120] if padding == "zeros" else [0, 0])


@pytest.mark.parametrize("axes", OPS)
def test_nearest_rounds_half_to_even(backend, axes):
    x, grid = along_a_row(axes, [10.0, 20, 40, 80], [-1, -0.5, 0, 0.5, 1], backend.device)
    assert OPS[axes](x, grid, mode="nearest").flatten().tolist() == [10, 10, 40, 40, 0]


@pytest.mark.parametrize("axes", OPS)
def test_positions_are_not_computed_in_half(backend, axes):
    x, grid = along_a_row(axes, torch.arange(4096) % 2, [0.5], backend.device)
    assert OPS[axes](x.half(), grid.half()).item() == 0.5


@sweep("padding,empty", product(PADDINGS, "NCWQ"), [("border", "W"), ("zeros", "Q")])
def test_empty_tensors_give_zeros(backend, padding, empty):
    n, c, w, q = (0 if size == empty else 2 for size in "NCWQ")
    x, grid = (torch.rand(shape, device=backend.device) for shape in [(n, c, 2, w), (n, 1, q, 2)])
    y, pull = og.ops.grid_sample_2d.pullback(x, grid, padding=padding)
    assert y.shape == (n, c, 1, q)
    assert not any(each.any() for each in (y, *pull(torch.ones_like(y)).values()))


def test_a_volume_has_no_bicubic_mode():
    with pytest.raises(og.ArgumentError, match=r"mode must be .*bilinear.*nearest"):
        og.ops.grid_sample_3d(*scene((2, 2, 2)), mode="bicubic")
