"""`composite_rays` and `blend_gaussians` against cumulative products, masked where they stop."""

import itertools
import math

import pytest
import torch
from torch.nn import functional

import opgraft as og
from oracles import assert_close, assert_matches_formula
from sweeps import sweep

_EACH_FORMAT = sweep(
    "dtype,order",
    [(torch.float64, 2), (torch.float32, 1), (torch.float16, 1), (torch.bfloat16, 1)],
    [(torch.float64, 2), (torch.float16, 1)],
)


def composite_rays(density, step, colour, start, min_light=1e-4):
    pixels, opacities = [], []
    for first, end in itertools.pairwise(start.tolist()):
        depth = (density * step)[first:end]
        before, after = torch.exp(depth - depth.cumsum(0)), torch.exp(-depth.cumsum(0))
        weight = torch.where(before >= min_light, before - after, 0)
        pixels.append(weight @ colour[first:end])
        opacities.append(weight.sum())
    return torch.stack(pixels), torch.stack(opacities)


def rays(dtype=torch.float64):
    """Rays of 3, 0, 1 and 66 samples, and then 2 samples of no ray. The long one stops midway."""
    reals = 0.8 * torch.rand(72), 0.5 + torch.rand(72) / 2, torch.rand(72, 3)
    return [*(x.to(dtype) for x in reals), torch.tensor([0, 3, 3, 4, 70])]


@_EACH_FORMAT
def test_rays(backend, dtype, order):
    _, _, _, _, d_colour, *_ = assert_matches_formula(
        og.ops.composite_rays, rays(dtype), backend.device, None, order, formula=composite_rays
    )
    assert d_colour[14].all()
    assert not d_colour[60:].any()


def test_second_derivatives_of_rays_match_finite_differences():
    density, step, colour, _ = rays()
    with og.options(backend="reference"):
        inputs = 5 * density[:6], step[:6], colour[:6], [0, 1, 6]
        assert og.gradcheck(og.ops.composite_rays, inputs, {"min_light": 0.1}, order=2)


def test_a_ray_reads_nothing_behind_a_wall(backend):
    density, step, colour, start = (x.to(backend.device) for x in rays())
    density[0], density[1:3], colour[1:3] = 1e4, math.nan, math.nan
    (pixel, opacity), pull = og.ops.composite_rays.pullback(density, step, colour, start)
    assert_close(pixel[0], colour[0].cpu())
    gradients = pull(torch.ones_like(pixel), torch.ones_like(opacity))
    assert not any(gradient[1:3].any() for gradient in gradients.values())


def test_corrupt_offsets_of_rays_are_clamped(backend):
    *reals, _ = rays()
    corrupt, meant = torch.tensor([[-(2**62), 5, 2**62, 9, 3], [0, 5, 72, 9, 3]])
    ours = og.ops.composite_rays(*(x.to(backend.device) for x in [*reals, corrupt]), min_light=0)
    for result, right in zip(ours, composite_rays(*reals, meant, min_light=0), strict=True):
        assert_close(result, right)


def blend_gaussians(centre, conic, colour, opacity, order, start, height, width, tile, min_light):
    """Every pixel weighs every entry of every list, and gives those of other tiles no alpha."""
    rows, columns = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    offset = torch.stack([columns, rows], -1)[..., None, :] + 0.5 - centre[order]
    inverse = conic[order][:, [[0, 1], [1, 2]]]
    power = torch.einsum("hwei,eij,hwej->hwe", offset, inverse, offset) / 2
    alpha = (opacity[order] * torch.exp(-power)).clamp(max=0.999)

    own_tile = (rows // tile * math.ceil(width / tile) + columns // tile)[..., None]
    listed = torch.repeat_interleave(start.diff()) == own_tile
    alpha = torch.where(listed & (power >= 0) & (alpha >= 1 / 255), alpha, 0)
    after = (1 - alpha).cumprod(-1)
    weight = torch.where(after > min_light, alpha * functional.pad(after, (1, -1), value=1), 0)
    return weight @ colour[order], weight.sum(-1)


_VIEW = {"height": 6, "width": 10, "tile": 4, "min_light": 0.05}


def splats(dtype=torch.float64):
    """Two rows of three tiles, which overhang the image. One has no list, and one a long list."""
    centre = torch.rand(40, 2) * torch.tensor([10, 6])
    conic = torch.rand(40, 3) * torch.tensor([0.5, 0.1, 0.5]) + torch.tensor([0.1, -0.05, 0.1])
    conic[0, 1] = 1  # A saddle, whose power is negative in places.
    lists = [torch.randperm(40)[:count] for count in (5, 40, 0, 9, 1, 12)]
    start = torch.tensor([0, *map(len, lists)]).cumsum(0)
    reals = centre, conic, torch.rand(40, 3), torch.rand(40)
    return [*(x.to(dtype) for x in reals), torch.cat(lists), start]


@_EACH_FORMAT
def test_gaussians(backend, dtype, order):
    inputs = splats(dtype)
    _, coverage, *_ = assert_matches_formula(
        og.ops.blend_gaussians, inputs, backend.device, _VIEW, order, formula=blend_gaussians
    )
    widened = [x.double() if x.is_floating_point() else x for x in inputs]
    _, without_stops = blend_gaussians(*widened, **_VIEW | {"min_light": 0})
    assert (without_stops - coverage.cpu()).max() > 0.02, "no pixel stopped early"


def test_an_opaque_gaussian_lets_a_little_through_and_the_next_is_left_out(backend):
    centre = torch.full((2, 2), 0.5, device=backend.device)
    both = centre, [[1, 0, 1.0]] * 2, [[1, 0.0], [0, 1]], [1, 1.0], [0, 1], [-(2**62), 2**62]
    image, coverage = og.ops.blend_gaussians(*both, height=1, width=1)
    assert_close(image, [[[0.999, 0]]])
    assert_close(coverage, [[0.999]])


def test_a_list_that_names_no_gaussian_is_an_error():
    *reals, order, start = splats()
    order[0] = 40
    with pytest.raises(og.RangeError, match="index 40 is out of range for axis 0"):
        og.ops.blend_gaussians(*reals, order, start, **_VIEW)


@pytest.mark.parametrize(
    ("tile", "message"),
    [(0, "tile must be at least 1"), (5, "start must have an element for each tile, and one more")],
)
def test_wrong_tiles(tile, message):
    with pytest.raises(og.ArgumentError, match=message):
        og.ops.blend_gaussians(*splats(), **_VIEW | {"tile": tile})
