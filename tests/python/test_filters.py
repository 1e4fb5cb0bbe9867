"""`correlation` and `upfirdn2d` against their definitions, step by step, for many attributes."""

from itertools import product

import pytest
import torch
from torch.nn import functional

import opgraft as og
from oracles import assert_close, assert_matches_formula
from sweeps import sweep


def correlation(a, b, radius, step):
    (height, width), reach = a.shape[2:], radius * step
    padded, shifts = functional.pad(b, [reach] * 4), range(0, 2 * reach + 1, step)
    costs = [
        (a * padded[..., i : i + height, j : j + width]).sum(1) for i in shifts for j in shifts
    ]
    return torch.stack(costs, 1).unflatten(1, (len(shifts), len(shifts)))


def upfirdn2d(x, kernel, up, down, pad0, pad1):
    spaced = x.new_zeros(*x.shape[:2], up * x.shape[2], up * x.shape[3])
    spaced[..., ::up, ::up] = x
    padded = functional.pad(spaced, [pad0, pad1] * 2)
    windows = padded.unfold(2, kernel.shape[0], 1).unfold(3, kernel.shape[1], 1)
    return (windows * kernel.flip(0, 1)).sum((-2, -1))[..., ::down, ::down]


@sweep("radius,step,size", product([0, 1, 4], [1, 3], [(1, 1), (5, 8)]), [(1, 3, (5, 8))])
def test_correlation(backend, radius, step, size):
    inputs, attributes = torch.randn(2, 2, 3, *size), {"radius": radius, "step": step}
    assert_matches_formula(
        og.ops.correlation, inputs, backend.device, attributes, formula=correlation
    )


@sweep(
    "up,down,pads,taps",
    product([1, 2, 3], [1, 2, 3], [(0, 0), (2, 1), (-1, 5), (3, -2)], [(1, 1), (4, 3)]),
    [(2, 2, (-1, 5), (4, 3)), (1, 3, (3, -2), (4, 3))],
)
def test_upfirdn2d(backend, up, down, pads, taps):
    inputs = [torch.randn(2, 3, 5, 8), torch.randn(taps)]
    attributes = {"up": up, "down": down, "pad0": pads[0], "pad1": pads[1]}
    assert_matches_formula(og.ops.upfirdn2d, inputs, backend.device, attributes, formula=upfirdn2d)


def test_upfirdn2d_of_one_pixel_is_the_kernel_unflipped(backend):
    x, kernel = torch.ones(1, 1, 1, 1, device=backend.device), [[1.0, 2], [3, 4]]
    assert_close(og.ops.upfirdn2d(x, kernel, up=2, pad0=1)[0, 0], kernel)


@pytest.mark.parametrize("shape", [(0, 2, 3, 3), (2, 0, 3, 3), (2, 2, 0, 3)])
def test_empty_images_give_zeros(backend, shape):
    (n, c, h, w), x = shape, torch.rand(shape, device=backend.device)
    costs = og.ops.correlation(x, x, radius=1)
    y, pull = og.ops.upfirdn2d.pullback(x, [[1.0]], pad1=1)
    assert (costs.shape, y.shape) == ((n, 3, 3, h, w), (n, c, h + 1, w + 1))
    assert not any(each.any() for each in (costs, y, pull(torch.ones_like(y))["kernel"]))


@pytest.mark.parametrize(
    ("op", "other", "attributes", "message"),
    [
        (og.ops.correlation, (1, 1, 2, 2), {"radius": -1}, "radius must not be negative"),
        (og.ops.correlation, (1, 1, 2, 2), {"step": 0}, "step must be at least 1"),
        (og.ops.correlation, (1, 1, 2, 3), {}, "must be W = 2"),
        (og.ops.upfirdn2d, (1, 1), {"up": 0}, "up and down must be at least 1"),
        (og.ops.upfirdn2d, (1, 1), {"down": 0}, "up and down must be at least 1"),
        (og.ops.upfirdn2d, (4, 4), {}, "negative"),
    ],
)
def test_wrong_arguments(op, other, attributes, message):
    with pytest.raises(og.ArgumentError, match=message):
        op(torch.ones(1, 1, 2, 2), torch.ones(other), **attributes)
