"""`neighbourhood_attention` against gathered windows in PyTorch, and against full attention."""

import pytest
import torch

import opgraft as og
from oracles import assert_close, assert_matches_formula
from sweeps import sweep


def heads(*shape):
    return [torch.randn(shape, dtype=torch.float64) for _ in "qkv"]


@sweep(
    "size,window,dilation,order",
    [((4, 5), 3, 1, 2), ((7, 8), 3, 2, 1), ((2, 3), 1, 2, 1)],
    [((7, 8), 3, 2, 1)],
)
def test_values_and_derivatives(backend, size, window, dilation, order):
    bias = torch.randn(2, 2 * window - 1, 2 * window - 1, dtype=torch.float64)
    inputs, settings = [*heads(2, *size, 2, 4), bias], {"window": window, "dilation": dilation}
    assert_matches_formula(og.ops.neighbourhood_attention, inputs, backend.device, settings, order)


def test_a_window_as_large_as_the_image_is_full_attention():
    inputs = heads(1, 5, 5, 2, 4)
    tokens = (x.flatten(1, 2).transpose(1, 2) for x in inputs)
    full = torch.nn.functional.scaled_dot_product_attention(*tokens).transpose(1, 2)
    ours = og.ops.neighbourhood_attention(*inputs, window=5)
    assert_close(ours.flatten(1, 2), full, torch.float64)
    with pytest.raises(og.ArgumentError, match="must fit the image"):
        og.ops.neighbourhood_attention(*inputs, window=3, dilation=2)
