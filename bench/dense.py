"""Rows of dense ops, written in the plain way: a loss, stencils, filters and a kernel sum."""

import torch

import opgraft as og
from bench.bars import OfRoof, OnCpu, OverBest, OverOriginal
from bench.workloads import Workload, shrunk

_SOURCE = """
op cross_entropy(x[N, V], target[N]: int) -> loss[] {
  for n < N { loss += (logsumexp(x[n, v] for v < V) - x[n, target[n]]) / N }
}

op periodic_laplacian(u[H, W]) -> y like u {
  y[i, j] = u[(i - 1) % H, j] + u[(i + 1) % H, j] + u[i, (j - 1) % W] + u[i, (j + 1) % W] -
    4 * u[i, j]
}

fn mirrored(i, size) = size - 1 - abs(size - 1 - abs(i))

op mirrored_blur(x[..., H, W], w[K, K]) -> y like x {
  y[i, j] = sum(w[p, q] * x[mirrored(i + p - K // 2, H), mirrored(j + q - K // 2, W)]
                for p < K, q < K)
}

op causal_conv(x[B, D, L], w[D, K], bias[D]) -> y like x {
  for b < B, d < D, t < L {
    let z = bias[d] + sum(w[d, k] * (x[b, d, t - K + 1 + k] ?? 0) for k < K)
    y[b, d, t] = z * sigmoid(z)
  }
}

op kernel_sum(a[N, D], b[M, D], v[M]) -> y[N] {
  y[n] = sum(exp(-sum((a[n, d] - b[m, d]) ** 2 for d < D) / D) * v[m] for m < M)
}
"""


def _logits(shrink):
    rows, classes = shrunk(shrink, 4096, 128256)
    return torch.randn(rows, classes, dtype=torch.bfloat16), torch.randint(classes, (rows,))


def _sequences(shrink):
    batch, channels = shrunk(shrink, 8, 2048)
    shapes = (batch, channels, 2048), (channels, 4), (channels,)
    return tuple(torch.randn(shape, dtype=torch.bfloat16) for shape in shapes)


def _images(shrink):
    """Six planes of 1080 x 1920."""
    return torch.rand(6, max(1080 // shrink, 12), 1920 if shrink < 100 else 24)


def _images_and_window(shrink):
    taps = torch.exp(-((torch.arange(11.0) - 5) ** 2) / 4.5)
    return _images(shrink), _images(shrink), taps / taps.sum()


def _clouds(shrink):
    count = int(16384 / shrink**0.5)
    return torch.randn(count, 64), torch.randn(count, 64), torch.rand(count)


def _row(op, inputs, bar, **others):
    op = og.op(_SOURCE, op) if isinstance(op, str) else op
    on_cpu = OnCpu(eager=1, compiled=0.9)
    return Workload(op, inputs, bar, on_cpu, peers=("eager", "compile"), **others)


DENSE = {
    "cross-entropy": _row("cross_entropy", _logits, OfRoof(0.8)),
    "periodic-laplacian": _row(
        "periodic_laplacian",
        lambda shrink: (torch.randn(shrunk(shrink, 6000, 6000)),),
        OverBest(0.95),
        linear=True,
    ),
    "mirrored-blur": _row(
        "mirrored_blur",
        lambda shrink: (_images(shrink), torch.rand(5, 5)),
        OverBest(0.9),
        linear=True,
        constant=("w",),
    ),
    "causal-conv": _row("causal_conv", _sequences, OverOriginal(0.9, "causal_conv1d")),
    "ssim": _row(
        og.ops.ssim, _images_and_window, OverOriginal(0.8, "fused_ssim"), constant=("b", "g")
    ),
    "kernel-sum": _row("kernel_sum", _clouds, OverBest(0.8)),
}
