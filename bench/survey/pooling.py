"""Pooling of images."""

import torch
from torch.nn import functional

from bench.survey.rows import bf16, channels_last, images, peer_of


@peer_of(
    """
    op max_pool(x[N, C, H, W]) -> y[N, C, (H + 1) // 2, (W + 1) // 2]: like x {
      y[n, c, i, j] = max(x[n, c, 2 * i + p - 1, 2 * j + q - 1] ?? -inf for p < 3, q < 3)
    }""",
    lambda shrink: (channels_last(bf16(*images(shrink, 128, 64, 112, 112))),),
    place_cotangent=channels_last,
)
def max_pool(x):
    """The stem of a ResNet, as in cuDNN. Ties are common, and every side takes the first."""
    return functional.max_pool2d(x, 3, stride=2, padding=1)


@peer_of(
    """
    op average_pool(x[N, C, H, W]) -> y like x {
      for n < N, c < C, i < H, j < W {
        let total = sum(x[n, c, i + p - 1, j + q - 1] ?? 0 for p < 3, q < 3)
        let count = sum(inside(x[n, c, i + p - 1, j + q - 1]) for p < 3, q < 3)
        y[n, c, i, j] = total / count
      }
    }""",
    lambda shrink: (torch.randn(images(shrink, 64, 288, 35, 35)),),
    linear=True,
)
def average_pool(x):
    """A branch of Inception, as in cuDNN. The padding does not count."""
    return functional.avg_pool2d(x, 3, stride=1, padding=1, count_include_pad=False)


@peer_of(
    """
    op adaptive_pool(x[N, C, H, W]; bins = 6) -> y[N, C, bins, bins] {
      for n < N, c < C, i < bins, j < bins {
        let top = i * H // bins
        let bottom = ((i + 1) * H + bins - 1) // bins
        let left = j * W // bins
        let right = ((j + 1) * W + bins - 1) // bins
        let total = sum(x[n, c, p, q] for top <= p < bottom, left <= q < right)
        y[n, c, i, j] = total / ((bottom - top) * (right - left))
      }
    }""",
    lambda shrink: (torch.randn(images(shrink, 4, 2048, 65, 65)),),
    linear=True,
)
def adaptive_pool(x, bins=6):
    """A level of PSPNet's pyramid, as in PyTorch's own kernel. Its bins overlap."""
    return functional.adaptive_avg_pool2d(x, bins)


@peer_of(
    """
    op gem_pool(x[N, C, H, W], p[]; eps = 1e-6) -> y[N, C] {
      y[n, c] = (sum(max(x[n, c, i, j], eps) ** p for i < H, j < W) / (H * W)) ** (1 / p)
    }""",
    lambda shrink: (torch.randn(images(shrink, 64, 2048, 16, 21)).relu(), torch.tensor(3.0)),
)
def gem_pool(x, p, eps=1e-6):
    """The generalised mean of image retrieval, with a learned power, as in FastReID."""
    return (x.clamp(min=eps) ** p).mean((2, 3)) ** (1 / p)


ROWS = max_pool, average_pool, adaptive_pool, gem_pool
