"""Activations, fused with what stands next to them."""

import torch
from torch.nn import functional

from bench.survey.rows import bf16, peer_of
from bench.workloads import shrunk, uniform


@peer_of(
    """
    op swiglu(gate[T, D], up[T, D]) -> y like gate {
      y[t, d] = gate[t, d] * sigmoid(gate[t, d]) * up[t, d]
    }""",
    lambda shrink: (bf16(4096 // shrink, 11008), bf16(4096 // shrink, 11008)),
)
def swiglu(gate, up):
    """As in Liger and Unsloth, for Llama."""
    return functional.silu(gate) * up


@peer_of(
    """
    op bias_gelu(x[..., D], bias[D]) -> y like x {
      for d < D {
        let z = x[d] + bias[d]
        y[d] = 0.5 * z * (1 + tanh(sqrt(2 / pi) * (z + 0.044715 * z ** 3)))
      }
    }""",
    lambda shrink: (bf16(*shrunk(shrink, 8, 1024), 6400), bf16(6400)),
)
def bias_gelu(x, bias):
    """As in Megatron-LM and DeepSpeed."""
    return functional.gelu(x + bias, approximate="tanh")


def _waveforms(shrink):
    batch, length = shrunk(shrink, 16, 8191)
    return torch.randn(batch, 192, length), uniform(0.5, 2, 192), uniform(0.5, 2, 192)


@peer_of(
    """
    op snake(x[B, C, T], alpha[C], beta[C]) -> y like x {
      y[b, c, t] = x[b, c, t] + sin(alpha[c] * x[b, c, t]) ** 2 / (beta[c] + 1e-9)
    }""",
    _waveforms,
)
def snake(x, alpha, beta):
    """The periodic activation of BigVGAN."""
    return x + torch.sin(alpha[:, None] * x) ** 2 / (beta[:, None] + 1e-9)


def _scores_and_padding(shrink):
    batch, queries = shrunk(shrink, 16, 512)
    padding = torch.arange(512) >= torch.randint(256, 513, (batch, 1, 1))
    return 8 * bf16(batch, 16, queries, 512), padding.repeat(1, queries, 1)


@peer_of(
    """
    op masked_softmax(x[B, H, Q, K], masked[B, Q, K]: bool; scale = 0.125) -> y like x {
      for b < B, h < H, q < Q {
        let z[k < K] = -10000 if masked[b, q, k] else scale * x[b, h, q, k]
        let top = max(z[k] for k < K)
        let total = sum(exp(z[k] - top) for k < K)
        for k < K { y[b, h, q, k] = exp(z[k] - top) / total }
      }
    }""",
    _scores_and_padding,
)
def masked_softmax(x, masked, scale=0.125):
    """As in Megatron-LM and apex."""
    return (scale * x).masked_fill(masked[:, None], -10000).softmax(3)


ROWS = swiglu, bias_gelu, snake, masked_softmax
