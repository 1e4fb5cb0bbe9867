"""Normalisation layers."""

import torch
from torch.nn import functional

from bench.survey.rows import bf16, channels_last, images, peer_of
from bench.workloads import shrunk


@peer_of(
    """
    op layer_norm(x[..., D], weight[D], bias[D]; eps = 1e-5) -> y like x {
      let mean = sum(x[d] for d < D) / D
      let variance = sum((x[d] - mean) ** 2 for d < D) / D
      y[d] = (x[d] - mean) * rsqrt(variance + eps) * weight[d] + bias[d]
    }""",
    lambda shrink: (bf16(*shrunk(shrink, 128, 257), 1024), bf16(1024), bf16(1024)),
    peer_tolerance=0.3,  # On a CPU, PyTorch sums the gradients of the weight and the bias in bf16.
)
def layer_norm(x, weight, bias, eps=1e-5):
    """As in apex, on the tokens of a ViT-L."""
    return functional.layer_norm(x, weight.shape, weight, bias, eps)


def _residual_stream(shrink):
    tokens = 8192 // shrink
    return bf16(tokens, 4096), bf16(tokens, 4096), bf16(4096)


@peer_of(
    """
    op add_rms_norm(x[T, D], residual[T, D], weight[D]; eps = 1e-6) -> y like x, total like x {
      for t < T {
        let h[d < D] = x[t, d] + residual[t, d]
        let scale = rsqrt(sum(h[d] ** 2 for d < D) / D + eps)
        for d < D {
          total[t, d] = h[d]
          y[t, d] = h[d] * scale * weight[d]
        }
      }
    }""",
    _residual_stream,
)
def add_rms_norm(x, residual, weight, eps=1e-6):
    """As in flash-attn and Liger: the residual's addition, and the norm of the next block."""
    total = x + residual
    return functional.rms_norm(total, weight.shape, weight, eps), total


@peer_of(
    """
    op group_norm_silu(x[N, C, H, W], weight[C], bias[C]; groups = 32, eps = 1e-5) -> y like x {
      require C % groups == 0, "the groups must divide the channels"
      let size = C // groups
      let count = size * H * W
      for n < N, g < groups {
        let mean = sum(x[n, g * size + k, i, j] for k < size, i < H, j < W) / count
        let variance = sum((x[n, g * size + k, i, j] - mean) ** 2
                           for k < size, i < H, j < W) / count
        for k < size, i < H, j < W {
          let c = g * size + k
          let z = (x[n, c, i, j] - mean) * rsqrt(variance + eps) * weight[c] + bias[c]
          y[n, c, i, j] = z * sigmoid(z)
        }
      }
    }""",
    lambda shrink: (channels_last(bf16(*images(shrink, 32, 320, 64, 64))), bf16(320), bf16(320)),
    place_cotangent=channels_last,
)
def group_norm_silu(x, weight, bias, groups=32, eps=1e-5):
    """As in apex's channels-last group norm, for the U-Net of Stable Diffusion."""
    return functional.silu(functional.group_norm(x, groups, weight, bias, eps))


def _feature_maps(shrink, *shape):
    return torch.randn(images(shrink, *shape)), torch.randn(shape[1]), torch.randn(shape[1])


@peer_of(
    """
    op batch_norm(x[N, C, H, W], weight[C], bias[C]; eps = 1e-5) -> y like x {
      for c < C {
        let mean = sum(x[n, c, i, j] for n < N, i < H, j < W) / (N * H * W)
        let variance = sum((x[n, c, i, j] - mean) ** 2 for n < N, i < H, j < W) / (N * H * W)
        for n < N, i < H, j < W {
          y[n, c, i, j] = (x[n, c, i, j] - mean) * rsqrt(variance + eps) * weight[c] + bias[c]
        }
      }
    }""",
    lambda shrink: _feature_maps(shrink, 64, 128, 56, 56),
)
def batch_norm(x, weight, bias, eps=1e-5):
    """As in apex and InPlace-ABN, with the statistics of the batch."""
    return functional.batch_norm(x, None, None, weight, bias, training=True, eps=eps)


@peer_of(
    """
    op layer_norm_2d(x[N, C, H, W], weight[C], bias[C]; eps = 1e-6) -> y like x {
      for n < N, i < H, j < W {
        let mean = sum(x[n, c, i, j] for c < C) / C
        let variance = sum((x[n, c, i, j] - mean) ** 2 for c < C) / C
        for c < C {
          y[n, c, i, j] = (x[n, c, i, j] - mean) * rsqrt(variance + eps) * weight[c] + bias[c]
        }
      }
    }""",
    lambda shrink: _feature_maps(shrink, 32, 192, 57, 75),
)
def layer_norm_2d(x, weight, bias, eps=1e-6):
    """As in ConvNeXt and NAFNet: over the channels of a channels-first image."""
    return functional.layer_norm(x.movedim(1, -1), weight.shape, weight, bias, eps).movedim(-1, 1)


def _conditioned_tokens(shrink):
    batch, tokens = shrunk(shrink, 32, 1024)
    return bf16(batch, tokens, 1152), bf16(batch, 1152), bf16(batch, 1152)


@peer_of(
    """
    op modulated_norm(x[B, T, D], scale[B, D], shift[B, D]; eps = 1e-6) -> y like x {
      for b < B, t < T {
        let mean = sum(x[b, t, d] for d < D) / D
        let variance = sum((x[b, t, d] - mean) ** 2 for d < D) / D
        for d < D {
          y[b, t, d] = (x[b, t, d] - mean) * rsqrt(variance + eps) * (1 + scale[b, d]) + shift[b, d]
        }
      }
    }""",
    _conditioned_tokens,
)
def modulated_norm(x, scale, shift, eps=1e-6):
    """The adaptive layer norm of diffusion transformers, which Open-Sora fuses."""
    normal = functional.layer_norm(x, x.shape[-1:], eps=eps)
    return torch.addcmul(shift[:, None], normal, 1 + scale[:, None])


ROWS = layer_norm, add_rms_norm, group_norm_silu, batch_norm, layer_norm_2d, modulated_norm
