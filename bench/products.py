"""Rows that hold a product of matrices, written in the plain way."""

from dataclasses import replace

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import opgraft as og
from bench.attention import WINDOW
from bench.bars import OverBest
from bench.survey.rows import bf16
from bench.workloads import Workload, shrunk

_SOURCE = """
op matmul(a[N, K], b[K, M]) -> y[N, M] { y[n, m] = sum(a[n, k] * b[k, m] for k < K) }

op attention(q[..., L, D], k[..., L, D], v[..., L, D]) -> y like q {
  for i < L {
    let s[j < L] = sum(q[i, d] * k[j, d] for d < D) * rsqrt(D)
    let z = logsumexp(s[j] for j < L)
    for d < D { y[i, d] = sum(exp(s[j] - z) * v[j, d] for j < L) }
  }
}
"""


def attention(q, k, v):
    """FlashAttention-2, for the types that it takes."""
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):
        return functional.scaled_dot_product_attention(q, k, v)


def _matrices(shrink, dtype=torch.bfloat16):
    rows, columns = shrunk(shrink, 4096, 4096)
    return torch.randn(rows, 1024, dtype=dtype), torch.randn(1024, columns, dtype=dtype)


def _heads(shrink):
    heads, tokens = shrunk(shrink, 16, 1024)
    return tuple(bf16(4, heads, tokens, 64) for _ in "qkv")


def _pixels(shrink):
    images, rows = shrunk(shrink, 16, 56)
    return tuple(bf16(images, max(rows, 7), 56, 4, 32) for _ in "qkv")


def _deformed(shrink):
    images, rows = shrunk(shrink, 8, 64)
    x, weight = torch.randn(images, 128, rows, 64), torch.randn(128, 128, 3, 3)
    offset, mask = torch.randn(images, 18, rows, 64), torch.rand(images, 9, rows, 64)
    return x, offset, weight, torch.randn(128), mask


def _row(op, inputs, bar, peers=("eager",), **others):
    op = og.op(_SOURCE, op) if isinstance(op, str) else op
    return Workload(op, inputs, OverBest(bar), None, peers=peers, **others)


def _in_both_precisions(name, row):
    """The bar is for fast precision. Full precision may take 1.6 times as long."""
    full = replace(row, precision="full", gpu_bar=OverBest(row.gpu_bar.factor / 1.6))
    return {name: full, f"{name}/fast": replace(row, precision="fast")}


PRODUCTS = {
    "matmul": _row("matmul", _matrices, 0.5, formula=torch.matmul),
    "matmul-f32": _row(
        "matmul", lambda shrink: _matrices(shrink, torch.float32), 1, formula=torch.matmul
    ),
    **_in_both_precisions("attention", _row("attention", _heads, 0.6, formula=attention)),
    **_in_both_precisions("window-attention", WINDOW),
    "neighbourhood": _row(og.ops.neighbourhood_attention, _pixels, 4, ("eager", "compile")),
    "deform-conv": _row(og.ops.deform_conv2d, _deformed, 2, attributes={"padding": 1}),
}
