"""The error of long f32 sums of positive terms, relative to PyTorch's in f64."""

import torch

import opgraft as og
from bench.results import Figure


def _error(of, ours, exact):
    return Figure(f"relative error of {of}", abs(ours.item() / exact.item() - 1), at_most=1e-5)


def energy(settings):
    torch.manual_seed(0)
    x = torch.rand(32768 // settings.shrink, 3, device=settings.device)
    exact = -sum(
        torch.cdist(some, x.double()).square_().add_(1e-3).rsqrt_().sum()
        for some in x.double().split(256)
    )
    return [_error(f"the energy of {len(x):,} bodies", og.ops.potential(x, eps=1e-3), exact)]


def gradient_of_a(settings):
    torch.manual_seed(0)
    x, cotangent = torch.rand(2, 2**26 // settings.shrink, device=settings.device)
    a = torch.ones(1, device=settings.device, requires_grad=True)
    (ours,) = torch.autograd.grad(og.ops.scale(x, a), a, cotangent)
    pieces = zip(x.split(2**20), cotangent.split(2**20), strict=True)
    exact = sum((p.double() * q.double()).sum() for p, q in pieces)
    return [_error(f"the gradient of `a` in `scale`, over {len(x):,} elements", ours, exact)]
