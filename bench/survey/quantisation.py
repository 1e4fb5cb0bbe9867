"""Quantisers. A row needs a gradient, so these simulate rounding, or train a weight's scales."""

import torch

from bench.survey.rows import bf16, peer_of
from bench.workloads import uniform


def _weight_and_scales(shrink):
    rows = 11008 // shrink
    return torch.randn(rows, 4096), uniform(0.02, 0.03, rows)


@peer_of(
    """
    op fake_quantise(x[C, D], scale[C]) -> y like x {
      for c < C, d < D {
        let level = round(x[c, d] / scale[c])
        let rounded = clamp(level, -128, 127) * scale[c]
        y[c, d] = x[c, d] + stop_gradient(rounded - x[c, d]) if -128 <= level <= 127 else rounded
      }
    }""",
    _weight_and_scales,
    constant=("scale",),
)
def fake_quantise(x, scale):
    """To eight bits by channel, with a straight-through gradient, as in torch.ao."""
    if not torch.compiler.is_compiling():  # A compiler can fuse only what is spelt out.
        zero = torch.zeros_like(scale, dtype=torch.int32)
        return torch.fake_quantize_per_channel_affine(x, scale, zero, 0, -128, 127)
    level = (x.detach() / scale[:, None]).round()
    kept = level.clamp(-128, 127)
    rounded = kept * scale[:, None]
    return torch.where(kept == level, x + (rounded - x).detach(), rounded)


@peer_of(
    """
    op group_quantise(x[T, D]; size = 32) -> y like x {
      require D % size == 0, "the groups must divide a row"
      for t < T, g < D // size {
        let scale = max(max(abs(x[t, g * size + k]) for k < size), 1e-5) / 127
        for k < size {
          let level = x[t, g * size + k] / scale
          y[t, g * size + k] = (level + stop_gradient(round(level) - level)) * scale
        }
      }
    }""",
    lambda shrink: (bf16(8192 // shrink, 4096),),
)
def group_quantise(x, size=32):
    """Each group is scaled by its largest value, as in torchao's quantisation-aware training."""
    groups = x.float().unflatten(1, (-1, size))
    scale = groups.abs().amax(2, keepdim=True).clamp(min=1e-5) / 127
    level = groups / scale
    return ((level + (level.round() - level).detach()) * scale).flatten(1).to(x.dtype)


def _packed_blocks(shrink):
    """A weight of 14336 x 4096 in blocks of 64. The code holds quantiles of a normal."""
    blocks = 14336 * 64 // shrink
    code = torch.erfinv(torch.linspace(-0.94, 0.94, 16))
    packed = torch.randint(256, (blocks, 32), dtype=torch.uint8)
    return uniform(0.5, 1, blocks).bfloat16(), packed, (code / code[-1]).bfloat16()


@peer_of(
    """
    op dequantise_nf4(scale[B], packed[B, K]: int, code[16]) -> w[B, 2 * K] {
      for b < B, k < K {
        w[b, 2 * k] = code[packed[b, k] >> 4] * scale[b]
        w[b, 2 * k + 1] = code[packed[b, k] & 15] * scale[b]
      }
    }""",
    _packed_blocks,
    linear=True,
)
def dequantise_nf4(scale, packed, code):
    """Four bits pick a value from a table, as in bitsandbytes."""
    index = torch.stack([packed >> 4, packed & 15], 2).flatten(1).int()
    return code[index] * scale[:, None]


def _packed_words(shrink):
    """A weight of 4096 x 14336, in groups of 128 rows."""
    columns = 14336 // shrink
    packed = torch.randint(-(2**31), 2**31, (512, columns), dtype=torch.int32)
    zero = torch.randint(6, 10, (32, columns), dtype=torch.uint8)
    return uniform(0.01, 0.02, 32, columns).half(), packed, zero


@peer_of(
    """
    op dequantise_int4(scale[G, N], packed[K, N]: int, zero[G, N]: int) -> w[8 * K, N] {
      require K % G == 0, "a group must be whole words"
      for k < 8 * K, n < N {
        let level = (packed[k // 8, n] >> 4 * (k % 8)) & 15
        let g = k // (8 * K // G)
        w[k, n] = (level - zero[g, n]) * scale[g, n]
      }
    }""",
    _packed_words,
    linear=True,
)
def dequantise_int4(scale, packed, zero):
    """Eight weights to a word, with a scale and a zero for each group, as in GPTQ and AWQ."""
    shifts = torch.arange(0, 32, 4, device=packed.device, dtype=packed.dtype)[:, None]
    level = (packed[:, None] >> shifts & 15).view(len(scale), -1, scale.shape[1])
    return ((level - zero[:, None]) * scale[:, None]).flatten(0, 1)


ROWS = fake_quantise, group_quantise, dequantise_nf4, dequantise_int4
