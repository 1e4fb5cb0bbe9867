"""Ops beside the same functions in PyTorch's own operators, for any transformation to go over."""

import torch

from binding_ops import ATTRIBUTES, GATHER, MULTIPLY, PEAK, TOTAL


def ours(x, w):
    """From x [N, K] and w [K], through int outputs, a broadcast, literals and attributes."""
    top, at, rest, _ = PEAK(x, w)
    scaled = MULTIPLY(x, w).sum(1) + MULTIPLY(GATHER(w, at), 0.5)
    return ATTRIBUTES(scaled, gain=0.25, times=2, mode="square") + top * rest


def theirs(x, w):
    at = x.argmax(1)
    top = w.gather(0, at) * x.gather(1, at[:, None])[:, 0] ** 2
    scaled = (x * w).sum(1) + w.gather(0, at) * 0.5
    return 0.25 * 2 * scaled**2 + 0.5 + top * (x.sin() * w).sum(1)


def our_loss(x, w):
    return TOTAL(ours(x, w))


def their_loss(x, w):
    return theirs(x, w).square().sum()


def arguments(rows=3, columns=4, device="cpu", requires_grad=False):
    placement = {"dtype": torch.float64, "device": device, "requires_grad": requires_grad}
    return torch.randn(rows, columns, **placement), torch.randn(columns, **placement)


def with_gradients(function, *inputs):
    """The result, and the gradients of a weighted sum of it."""
    y = function(*inputs)
    weights = torch.arange(1, y.numel() + 1, dtype=y.dtype, device=y.device).view(y.shape)
    return y, torch.autograd.grad(y, [x for x in inputs if x.requires_grad], weights)


def bytes_saved_by(function):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        function()
    return sum(tensor.untyped_storage().nbytes() for tensor in saved)
