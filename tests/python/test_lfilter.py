"""`lfilter` against SciPy, against its equation as a linear system, and against torchaudio."""

import numpy as np
import pytest
import scipy.signal
import torch

import opgraft as og
from compat_cases import assert_same_with_gradients, on_each_device, parameters, torchaudio
from opgraft.compat.torchaudio import lfilter
from oracles import assert_close, assert_matches_formula
from sweeps import sweep


def by_solving(x, a, b):
    """Each side of the equation is a product with a banded Toeplitz matrix."""
    time = torch.arange(x.shape[-1])
    lag = time[:, None] - time

    def banded(taps):
        return sum(taps[..., k, None, None] * (lag == k) for k in range(taps.shape[-1]))

    return torch.linalg.solve_triangular(banded(a), banded(b) @ x[..., None], upper=False)[..., 0]


def stable(*shape):
    """The first coefficient outweighs all the others, so the poles are inside the unit circle."""
    a = 2 * torch.rand(shape) - 1
    a[..., 0] = 0.5 + a[..., 1:].abs().sum(-1)
    return a


_SHAPES = {
    "shared": ((3, 70), (3,), (3,)),
    "one for each": ((2, 3, 33), (3, 5), (3, 2)),
    "bank": ((2, 1, 9), (4, 2), (4,)),
    "no feedback": ((9,), (1,), (4,)),
    "shorter than the filter": ((2, 2), (5,), (5,)),
}


@sweep(
    "name,dtype,order",
    [(name, torch.float64, 2) for name in _SHAPES]
    + [("shared", dtype, 1) for dtype in (torch.float32, torch.float16, torch.bfloat16)],
    [("one for each", torch.float64, 2), ("shared", torch.bfloat16, 1)],
)
def test_values_and_derivatives(backend, name, dtype, order):
    x, a, b = _SHAPES[name]
    inputs = [each.to(dtype) for each in (torch.randn(x), stable(*a), torch.randn(b))]
    assert_matches_formula(og.ops.lfilter, inputs, backend.device, None, order, formula=by_solving)


def test_a_long_butterworth_filter_is_scipys(backend):
    b, a = scipy.signal.butter(6, 0.2)
    x = np.random.default_rng(0).normal(size=5000)
    np.testing.assert_allclose(og.ops.lfilter(x, a, b), scipy.signal.lfilter(b, a, x), atol=1e-9)


def test_feedback_is_not_rounded_to_the_format_of_the_output(backend):
    # A running total in bf16 would stop at 256.
    ones = torch.ones(1000, dtype=torch.bfloat16, device=backend.device)
    assert_close(og.ops.lfilter(ones, [1, -1.0], [1.0]), torch.arange(1, 1001))


def test_a_filter_needs_a_coefficient():
    with pytest.raises(og.ArgumentError, match="a must have at least one coefficient"):
        og.ops.lfilter(torch.ones(4), torch.ones(0), torch.ones(1))


_CALLS = [((3,), {}), ((2, 3), {"clamp": False}), ((4, 3), {"batching": False})]


def _call(taps, device):
    inputs = 2 * torch.randn(3, 2, 20), stable(*taps), torch.randn(taps)
    return [x.to(device, torch.float64).requires_grad_() for x in inputs]


@pytest.mark.parametrize(("taps", "settings"), _CALLS)
def test_the_drop_in_pairs_filters_with_rows_and_clamps(taps, settings):
    x, a, b = _call(taps, "cpu")
    expected = by_solving(x if settings.get("batching", True) else x[:, :, None], a, b)
    assert expected.abs().max() > 1
    expected = expected.clamp(-1, 1) if settings.get("clamp", True) else expected
    with og.options(backend="reference"):
        assert_same_with_gradients(lfilter(x, a, b, **settings), expected, (x, a, b))


@pytest.mark.parametrize(("taps", "settings"), _CALLS)
@on_each_device
def test_the_drop_in_is_torchaudios(device, taps, settings):
    theirs, inputs = torchaudio().lfilter, _call(taps, device)
    assert parameters(lfilter) == parameters(theirs)
    assert_same_with_gradients(lfilter(*inputs, **settings), theirs(*inputs, **settings), inputs)


def test_the_drop_in_has_second_derivatives():
    with og.options(backend="reference"):
        assert torch.autograd.gradgradcheck(lfilter, _call((2, 3), "cpu"), fast_mode=True)


@pytest.mark.parametrize(
    ("x", "a", "b", "message"),
    [
        ((9,), (3,), (2,), r"must have one shape, of 1 or 2 axes, but got \[3\] and \[2\]"),
        ((9,), (1, 1, 3), (1, 1, 3), "of 1 or 2 axes"),
        ((1, 9), (2, 3), (2, 3), r"a row for each of the 2 filters, but got shape \[1, 9\]"),
        ((9,), (2, 3), (2, 3), "a row for each of the 2 filters"),
    ],
)
def test_the_drop_in_refuses_wrong_shapes(x, a, b, message):
    with pytest.raises(og.ArgumentError, match=message):
        lfilter(torch.ones(x), torch.ones(a), torch.ones(b))
