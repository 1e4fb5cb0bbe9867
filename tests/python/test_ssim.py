"""`ssim` against convolutions in PyTorch."""

import pytest
import torch

import opgraft as og
from oracles import assert_matches_formula
from sweeps import sweep


@sweep(
    "shape,taps,order",
    [((2, 7, 9), 5, 2), ((2, 3, 13, 4), 11, 1), ((1, 1), 3, 1), ((3, 3), 1, 1)],
    [((2, 3, 13, 4), 11, 1)],
)
def test_values_and_derivatives(backend, shape, taps, order):
    window = torch.rand(taps, dtype=torch.float64).softmax(0)
    inputs = [
        torch.rand(shape, dtype=torch.float64),
        torch.rand(shape, dtype=torch.float64),
        window,
    ]
    assert_matches_formula(og.ops.ssim, inputs, backend.device, {"c2": 0.01}, order)


def test_an_image_is_wholly_similar_to_itself():
    image = torch.rand(3, 20, 20)
    torch.testing.assert_close(og.ops.ssim(image, image, [0.25, 0.5, 0.25]), torch.ones(3, 20, 20))
    with pytest.raises(og.ArgumentError, match="must have a middle tap"):
        og.ops.ssim(image, image, [0.5, 0.5])
