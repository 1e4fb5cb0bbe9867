"""Resampling, and convolutions that are too small to be matrix products."""

import itertools

import torch
from torch.nn import functional

from bench.survey.rows import bf16, channels_last, images, peer_of
from bench.workloads import shrunk


@peer_of(
    """
    op upsample(x[N, C, H, W]; factor = 2) -> y[N, C, factor * H, factor * W] {
      for n < N, c < C, i < factor * H, j < factor * W {
        let row = max((i + 0.5) / factor - 0.5, 0)
        let col = max((j + 0.5) / factor - 0.5, 0)
        let top = int(row)
        let left = int(col)
        let bottom = min(top + 1, H - 1)
        let right = min(left + 1, W - 1)
        y[n, c, i, j] = lerp(lerp(x[n, c, top, left], x[n, c, top, right], col - left),
                             lerp(x[n, c, bottom, left], x[n, c, bottom, right], col - left),
                             row - top)
      }
    }""",
    lambda shrink: (torch.randn(images(shrink, 8, 256, 65, 65)),),
    linear=True,
)
def upsample(x, factor=2):
    """Bilinear, for the decoder of a segmentation network, as in PyTorch's own kernel."""
    return functional.interpolate(x, scale_factor=factor, mode="bilinear")


def _features_and_masks(shrink):
    batch, channels, height, width = images(shrink, 2, 256, 100, 152)
    masks = torch.randn(batch, 25, 2 * height, 2 * width).softmax(1)
    return torch.randn(batch, channels, height, width), masks


@peer_of(
    """
    op carafe(x[N, C, H, W], masks[N, 25, 2 * H, 2 * W]) -> y[N, C, 2 * H, 2 * W] {
      y[n, c, i, j] = sum(masks[n, 5 * p + q, i, j] * (x[n, c, i // 2 + p - 2, j // 2 + q - 2] ?? 0)
                          for p < 5, q < 5)
    }""",
    _features_and_masks,
)
def carafe(x, masks):
    """Upsampling with a predicted filter for each pixel, as in mmcv."""
    batch, channels, height, width = x.shape
    wide = functional.pad(x, [2] * 4)
    taps = masks.view(batch, 25, 1, height, 2, width, 2).unbind(1)
    y = 0
    for p, q in itertools.product(range(5), range(5)):
        y = y + taps[5 * p + q] * wide[:, :, p : p + height, None, q : q + width, None]
    return y.reshape(batch, channels, 2 * height, 2 * width)


def _convnext_stage(shrink):
    return channels_last(bf16(*images(shrink, 128, 192, 28, 28))), bf16(192, 7, 7) / 7, bf16(192)


@peer_of(
    """
    op depthwise_conv(x[N, C, H, W], w[C, K, K], bias[C]) -> y like x {
      y[n, c, i, j] = bias[c] +
        sum(w[c, p, q] * (x[n, c, i + p - K // 2, j + q - K // 2] ?? 0) for p < K, q < K)
    }""",
    _convnext_stage,
    place_cotangent=channels_last,
)
def depthwise_conv(x, w, bias):
    """ConvNeXt's 7 x 7, of the kind that RepLKNet has a kernel for."""
    return functional.conv2d(x, w[:, None], bias, padding=w.shape[1] // 2, groups=len(w))


def _sequences_and_filters(shrink):
    batch, length = shrunk(shrink, 32, 1000)
    return bf16(batch, 1024, length), bf16(batch, 16, 7, length).softmax(2)


@peer_of(
    """
    op dynamic_conv(x[B, C, T], w[B, H, K, T]) -> y like x {
      require C % H == 0, "the heads must divide the channels"
      y[b, c, t] = sum(w[b, c // (C // H), k, t] * (x[b, c, t + k - K + 1] ?? 0) for k < K)
    }""",
    _sequences_and_filters,
)
def dynamic_conv(x, w):
    """A causal filter for each head and time, as in fairseq."""
    _, heads, taps, length = w.shape
    wide = functional.pad(x, (taps - 1, 0)).unflatten(1, (heads, -1))
    terms = [tap[:, :, None] * wide.narrow(3, k, length) for k, tap in enumerate(w.unbind(2))]
    return sum(terms).flatten(1, 2)


ROWS = upsample, carafe, depthwise_conv, dynamic_conv
