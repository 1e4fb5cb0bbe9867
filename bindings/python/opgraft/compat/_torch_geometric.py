"""The three functions of `torch_scatter` that PyG calls, as `patch` offers them to PyG alone.

Without the extension PyG uses PyTorch's reductions, which treat ties, NaN and infinities in other
ways. These functions keep PyTorch's ways, so that `patch` does not change what a model computes.
"""

import math

import torch
from torch import Tensor
from torch.jit import is_scripting  # type: ignore[attr-defined]

from .._catalogue import ops
from .._op import op
from . import _served, torch_scatter
from .torch_scatter._kernels import as_rows, from_rows, unless_compiler_fails
from .torch_scatter._plain import full
from .torch_scatter.utils import broadcast

# With fewer elements than this, the cost of a call outweighs what our kernels save.
_FEWEST_ELEMENTS = 2**18
# On the CPU our vectors lie along a row. PyTorch is faster on rows that cannot fill one.
_SHORTEST_ROW = 8

# Each gives the extremes `top` again, but as a mean over the elements that equal them, so that
# those share the gradient. PyTorch's scatter counts the 0 that it starts from among them.
_TIES = """
op scatter_ties(x[..., E, F], index[E]: index, top[..., N, F]) -> y like top {
  acc total[N, F]
  acc count[N, F]: int
  for e < E, f < F {
    if x[e, f] == top[index[e], f] {
      total[index[e], f] += excess(x[e, f])
      count[index[e], f] += 1
    }
  }
  y[n, f] = top[n, f] + total[n, f] / max(count[n, f] + (top[n, f] == 0), 1)
}

op segment_ties(x[..., E, F], start[..., S + 1]: offsets of E, top[..., S, F]) -> y like top {
  for s < S, f < F {
    let total = sum(excess(x[e, f]) for start[s] <= e < start[s + 1] if x[e, f] == top[s, f])
    let count = sum(x[e, f] == top[s, f] for start[s] <= e < start[s + 1])
    y[s, f] = top[s, f] + total / max(count, 1)
  }
}

# Has a slope of 1, and changes nothing when it is added to x.
fn excess(x) = x - stop_gradient(x) if isfinite(x) else x
"""
_SCATTER_TIES = op(_TIES, "scatter_ties")
_SEGMENT_TIES = op(_TIES, "segment_ties")


def scatter(src: Tensor, index: Tensor, dim: int, dim_size: int, reduce: str) -> Tensor:
    """For "min", "max" and "mul". `index` has one axis, and `dim` counts from 0."""
    if reduce == "mul":
        return torch_scatter.scatter_mul(src, index, dim, None, dim_size)
    if not is_scripting():
        ours = _scatter_extremes(src, index, dim, dim_size, reduce)
        if ours is not None:
            return ours
    zeros, index = full(src, dim, dim_size, 0), broadcast(index, src, dim)
    return zeros.scatter_reduce_(dim, index, src, f"a{reduce}", include_self=False)


def scatter_max(
    src: Tensor, index: Tensor, dim: int, dim_size: int | None
) -> tuple[Tensor, Tensor]:
    """PyG's own search takes the last of equal elements, and `dim_size - 1` for an empty group."""
    if src.dim() > 1:  # It has none for this.
        return torch_scatter.scatter_max(src, index, dim, None, dim_size)
    if dim_size is None:
        dim_size = int(index.max()) + 1 if index.numel() > 0 else 0
    zeros = src.new_zeros(dim_size)
    top = zeros.scatter_reduce_(0, index, src.detach(), "amax", include_self=False)
    winners = (src == top[index]).nonzero().view(-1)
    arg = winners.new_full([dim_size], dim_size - 1)
    return top, arg.scatter_reduce_(0, index[winners], winners, "amax", include_self=False)


def segment_csr(src: Tensor, ptr: Tensor, reduce: str) -> Tensor:
    if ptr.dim() > 1 or not src.is_floating_point():  # PyG refuses these without the extension.
        return torch_scatter.segment_csr(src, ptr, None, reduce)
    result: Tensor | None = None
    if not is_scripting():
        result = _segments(src, ptr, reduce)
    if result is None:
        initial = 0 if reduce == "mean" else None
        result = torch.segment_reduce(src, reduce, offsets=ptr, initial=initial)
    if reduce in ("min", "max", "amin", "amax"):
        return torch.where(result.isinf(), 0, result)
    return result


def _serves(src: Tensor, ints: Tensor, dim: int) -> bool:
    return (
        _served.reduction(src, ints)
        and src.numel() >= _FEWEST_ELEMENTS
        and (src.is_cuda or math.prod(src.shape[dim + 1 :]) >= _SHORTEST_ROW)
    )


@unless_compiler_fails
def _scatter_extremes(
    src: Tensor, index: Tensor, dim: int, size: int, reduce: str
) -> Tensor | None:
    index = index.view(-1)  # A view of PyG's `Index` is a plain tensor.
    if not _serves(src, index, dim):
        return None
    x = as_rows(src, dim)
    top = getattr(ops, f"scatter_{reduce}")(x.detach(), index, size=size)
    return from_rows(_SCATTER_TIES(x, index, top), src, dim)


@unless_compiler_fails
def _segments(src: Tensor, ptr: Tensor, reduce: str) -> Tensor | None:
    if not _serves(src, ptr, 0):
        return None
    if reduce in ("sum", "mean"):
        return torch_scatter.segment_csr(src, ptr, None, reduce)
    if reduce not in ("min", "max"):
        return None
    x, extremes = as_rows(src, 0), getattr(ops, f"segment_{reduce}")
    if x.requires_grad and torch.is_grad_enabled():
        return from_rows(_SEGMENT_TIES(x, ptr, extremes(x.detach(), ptr)), src, 0)
    return from_rows(extremes(x, ptr), src, 0)
