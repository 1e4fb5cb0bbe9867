"""Kinds of attention, each written as its formula, beside FlexAttention."""

from functools import partial

import torch
from torch.nn import functional

import opgraft as og
from bench.bars import OverBest
from bench.survey.rows import bf16
from bench.workloads import Workload, shrunk

_SOURCE = """
fn score(a[D], b[D]) = sum(a[d] * b[d] for d < D) * rsqrt(D)
fn capped(a[D], b[D]) = 30 * tanh(score(a, b) / 30)

op window_attention(q[..., L, D], k[..., L, D], v[..., L, D]) -> y like q {
  for i < L {
    let first = max(i - 511, 0)
    let z = logsumexp(capped(q[i, :], k[j, :]) for first <= j <= i)
    for d < D { y[i, d] = sum(exp(capped(q[i, :], k[j, :]) - z) * v[j, d] for first <= j <= i) }
  }
}

op alibi(q[B, H, L, D], k[B, H, L, D], v[B, H, L, D]) -> y like q {
  for b < B, h < H, i < L {
    let slope = exp2(-8 * (h + 1) / H)
    let s[j < L] = score(q[b, h, i, :], k[b, h, j, :]) + slope * (j - i) if j <= i else -inf
    let z = logsumexp(s[j] for j < L)
    for d < D { y[b, h, i, d] = sum(exp(s[j] - z) * v[b, h, j, d] for j < L) }
  }
}

op sigmoid_attention(q[..., L, D], k[..., L, D], v[..., L, D]) -> y like q {
  y[i, d] = sum(sigmoid(score(q[i, :], k[j, :]) - log(L)) * v[j, d] for j < L)
}

op grouped_queries(q[B, H, L, D], k[B, G, L, D], v[B, G, L, D]) -> y like q {
  for b < B, h < H, i < L {
    let g = h // (H // G)
    let s[j < L] = score(q[b, h, i, :], k[b, g, j, :])
    let top = max(s[j] for j <= i)
    let total = sum(exp(s[j] - top) for j <= i)
    for d < D { y[b, h, i, d] = sum(exp(s[j] - top) * v[b, g, j, d] for j <= i) / total }
  }
}

op documents(q[B, H, L, D], k[B, H, L, D], v[B, H, L, D], start[S + 1]: offsets of L) -> y like q {
  for b < B, h < H, s < S, start[s] <= i < start[s + 1] {
    let z = logsumexp(score(q[b, h, i, :], k[b, h, j, :]) for start[s] <= j <= i)
    for d < D {
      y[b, h, i, d] = sum(
        exp(score(q[b, h, i, :], k[b, h, j, :]) - z) * v[b, h, j, d] for start[s] <= j <= i)
    }
  }
}

op relative_bias(q[B, H, L, D], k[B, H, L, D], v[B, H, L, D], bias[H, R]) -> y like q {
  for b < B, h < H, i < L {
    let s[j < L] = score(q[b, h, i, :], k[b, h, j, :]) + bias[h, clamp(j - i + R // 2, 0, R - 1)]
    let z = logsumexp(s[j] for j < L)
    for d < D { y[b, h, i, d] = sum(exp(s[j] - z) * v[b, h, j, d] for j < L) }
  }
}
"""


def _causal(i, j):
    return j <= i


def _unchanged(s, *_):
    return s


# Each gives what changes a score, and which scores count.


def _window(_):
    return lambda s, *_: 30 * torch.tanh(s / 30), lambda i, j: (j <= i) & (i - j < 512)


def _alibi(q):
    return lambda s, h, i, j: s + torch.exp2(-8 * (h + 1) / q.shape[1]) * (j - i), _causal


def _sigmoid(q):
    shift = torch.tensor(q.shape[-2]).log().item()
    return lambda s, *_: functional.logsigmoid(s - shift), None


def _grouped(_):
    return _unchanged, _causal


def _documents(_, start):
    document = torch.repeat_interleave(start.diff())
    return _unchanged, lambda i, j: (j <= i) & (document[i] == document[j])


def _relative(_, bias):
    reach = bias.shape[1]
    return lambda s, h, i, j: s + bias[h, (j - i + reach // 2).clamp(0, reach - 1)], None


def _with_all_scores(kind, q, k, v, *others):
    change, counts = kind(q, *others)
    h, j = (torch.arange(n, device=q.device) for n in q.shape[1:3])
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = change(q @ k.mT * q.shape[-1] ** -0.5, h[:, None, None], j[:, None], j)
    if counts:
        scores = scores.masked_fill(~counts(j[:, None], j), -torch.inf)
    return (scores.exp() if kind is _sigmoid else scores.softmax(-1)).to(v.dtype) @ v


def _with_flex(kind, inputs):
    from torch.nn.attention import flex_attention as flex

    q, k, _, *others = inputs
    counts = kind(q, *others)[1]
    length = q.shape[-2]
    mask = counts and flex.create_block_mask(
        lambda _b, _h, i, j: counts(i, j), None, None, length, length
    )
    settings = {"block_mask": mask, "enable_gqa": q.shape != k.shape}
    compiled = torch.compile(flex.flex_attention, dynamic=False)
    # Only a bias needs the inputs of the call, for its gradient.
    fixed = None if kind is _relative else kind(q, *others)[0]

    def attend(q, k, v, *others):
        change = fixed or kind(q, *others)[0]
        call = partial(compiled, q, k, v, lambda s, _b, h, i, j: change(s, h, i, j), **settings)
        if kind is not _sigmoid:
            return call()
        y, z = call(return_lse=True)
        return y * z.exp()[..., None].to(y.dtype)

    return attend


def _row(name, kind, length, bar=None, groups=1, others=lambda _heads, _tokens: ()):
    def inputs(shrink):
        shared, tokens = shrunk(shrink, 16 // groups, length)
        q, k, v = (bf16(4, heads, tokens, 64) for heads in (shared * groups, shared, shared))
        return q, k, v, *others(shared * groups, tokens)

    return Workload(
        og.op(_SOURCE, name),
        inputs,
        bar and OverBest(bar),
        None,
        peers=("flex_attention",),
        formula=partial(_with_all_scores, kind),
        flex=partial(_with_flex, kind),
        precision="fast",
    )


def _starts(_, tokens):
    """Of twelve documents."""
    return [torch.tensor([0, *sorted(torch.randint(tokens, [11]).tolist()), tokens])]


WINDOW = _row("window_attention", _window, 4096, 0.8)

ATTENTION = {
    "alibi": _row("alibi", _alibi, 2048),
    "sigmoid-attention": _row("sigmoid_attention", _sigmoid, 2048),
    "grouped-queries": _row("grouped_queries", _grouped, 2048, groups=4),
    "documents": _row("documents", _documents, 4096, others=_starts),
    "relative-bias": _row("relative_bias", _relative, 2048, others=lambda h, _: [bf16(h, 257)]),
}
