"""Gradients that read values kept by the forward, against PyTorch's own functions."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import opgraft as og

_LOSSES = """
op losses(x[..., N, V], scale[N]) -> y[..., N], plain[..., N] {
  for n < N {
    y[n] = logsumexp(scale[n] * x[n, v] for v < V)
    plain[n] = x[n, 0] ** 2
  }
}
"""
LOSSES = og.op(_LOSSES)


def losses(x, scale):
    return (scale[:, None] * x).logsumexp(-1), x[..., 0] ** 2


def inputs_on(device, classes=300):
    shapes = (2, 3, classes), (3,)
    return [torch.randn(s, dtype=torch.float64, device=device, requires_grad=True) for s in shapes]


def saved_by(function, *inputs):
    """The shapes of the tensors that autograd holds for the call."""
    shapes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: shapes.append(x.shape), lambda _: None):
        function(*inputs)
    return shapes


@pytest.mark.parametrize("classes", [5, 300])
@pytest.mark.parametrize("used", [(0, 1), (0,)], ids=["both outputs", "one output"])
@pytest.mark.parametrize("asked", [(0, 1), (1,)], ids=["both inputs", "one input"])
def test_gradients(backend, classes, used, asked):
    inputs = inputs_on(backend.device, classes)

    def gradients(function):
        outputs = function(*inputs)
        loss = sum(outputs[each].sin().sum() for each in used)
        return outputs, torch.autograd.grad(loss, [inputs[each] for each in asked])

    assert_close(gradients(LOSSES), gradients(losses))


def test_second_derivatives_see_through_what_is_kept(backend):
    inputs = inputs_on(backend.device)

    def curvature(function):
        slopes = torch.autograd.grad(sum(function(*inputs)).sum(), inputs, create_graph=True)
        return torch.autograd.grad(sum(each.square().sum() for each in slopes), inputs)

    assert_close(curvature(LOSSES), curvature(losses))


def test_a_forward_derivative_of_the_backward_does_too():
    x, scale = inputs_on("cpu")
    seed, direction = torch.randn(2, 2, 3, dtype=torch.float64)

    def tangent(function):
        outputs = function(x, scale)
        with torch.autograd.forward_ad.dual_level():
            dual = torch.autograd.forward_ad.make_dual(seed, direction)
            slope, _ = torch.autograd.grad(outputs, (x, scale), (dual, seed))
            return torch.autograd.forward_ad.unpack_dual(slope).tangent

    assert_close(tangent(LOSSES), tangent(losses))


def test_values_are_kept_only_where_they_may_be():
    inputs = inputs_on("cpu")
    alone = [each.shape for each in inputs]
    assert saved_by(LOSSES, *inputs) == [*alone, (2, 3, 1), (2, 3, 1)]
    with og.options(deterministic=True):
        assert saved_by(LOSSES, *inputs) == alone
    prepared = og.op(_LOSSES.replace("losses", "prepared"))
    prepared.plan("f64[2,3,300]", "f64[3]").prepare()
    assert saved_by(prepared, *inputs) == alone


def test_a_pullback_with_rows_that_change_in_length(backend):
    for classes in (300, 255, 256, 700, 20, 31, 2000):
        inputs = inputs_on("cpu", classes)
        seeds = torch.randn(2, 2, 3, dtype=torch.float64)
        expected = torch.autograd.grad(losses(*inputs), inputs, list(seeds))
        results, pull = LOSSES.pullback(*(each.detach().numpy() for each in inputs))
        assert len(results) == 2
        for ours, right in zip(pull(*seeds.numpy()).values(), expected, strict=True):
            np.testing.assert_allclose(ours, right, atol=1e-12)


def test_a_value_that_the_source_keeps(backend):
    op = og.op("""op layer(x[B, I], w[I, O]) -> y[B, O] {
      for b < B, o < O { keep let z = sum(x[b, i] * w[i, o] for i < I); y[b, o] = z * sigmoid(z) }
    }""")
    x, w = (torch.randn(s, device=backend.device, requires_grad=True) for s in ((4, 9), (9, 5)))
    assert saved_by(op, x, w) == [(4, 9), (9, 5), (4, 5)]
    right = torch.autograd.grad(torch.nn.functional.silu(x @ w).sum(), (x, w))
    assert_close(torch.autograd.grad(op(x, w).sum(), (x, w)), right)


@pytest.mark.parametrize("length", [5, 300])
def test_a_minimum_that_is_written_with_min_equals_may_be_kept(backend, length):
    op = og.op("""op f(x[N, V], w[N]) -> y[N] {
      for n < N { acc least; for v < V { least min= x[n, v] }; y[n] = sin(least) * w[n] }
    }""")
    x = torch.randn(3, length, dtype=torch.float64, device=backend.device)
    w = torch.randn(3, dtype=torch.float64, device=backend.device, requires_grad=True)
    (gradient,) = torch.autograd.grad(op(x, w).sum(), w)
    torch.testing.assert_close(gradient, x.amin(1).sin())
