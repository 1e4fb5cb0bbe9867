"""The error of long sums and of products of matrices, relative to PyTorch's results in f64."""

from dataclasses import replace

import torch

import opgraft as og
from bench import measure, sides
from bench.products import PRODUCTS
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


def products(name, settings):
    """The largest error of the row's output and gradients, in norm, beside that of PyTorch's."""
    workload = PRODUCTS[name]
    inputs = measure.random_inputs(workload, settings)
    eager = sides.PEERS["eager"]
    cotangents = measure.random_cotangents(workload, inputs, eager(workload, inputs).forward())
    in_f64 = eager(workload, [x.double() for x in inputs])
    exact = in_f64.results([x.double() for x in cotangents])

    def error(side):
        pairs = zip(side.results(cotangents), exact, strict=True)
        return max(((result - right).norm() / right.norm()).item() for result, right in pairs)

    figures = []
    for precision, theirs in ("full", "highest"), ("fast", "high"):
        torch.set_float32_matmul_precision(theirs)
        ours = error(sides.ours(replace(workload, precision=precision), inputs))
        what = f"relative error of `{name}`, in {precision} precision"
        figures.append(Figure(what, ours, "", "PyTorch", error(eager(workload, inputs)), 1.5))
    return figures
