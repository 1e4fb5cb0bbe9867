"""Softmax and other statistics of the elements of `src` that share an index, as in `scatter`.

Autocast widens `exp` and `log`, but each result has the type of `src`, as in the original.
"""

import math

import torch
from torch import Tensor
from torch.jit import is_scripting  # type: ignore[attr-defined]

from . import _kernels, _plain
from ._arguments import check_real, filled, groups_of
from .scatter import scatter_max, scatter_mean, scatter_sum

__all__ = ["scatter_log_softmax", "scatter_logsumexp", "scatter_softmax", "scatter_std"]


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    check_real(src, "scatter_softmax")
    index, dim, size = groups_of(src, index, dim, None, dim_size)
    if not is_scripting():
        ours = _kernels.scatter("scatter_softmax", src, index, dim, size)
        if ours is not None:
            return ours
    weights = _below_maxima(src, index, dim, size)[0].exp_()
    return weights / scatter_sum(weights, index, dim, None, size).gather(dim, index)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """`eps` is added to each sum before its logarithm."""
    check_real(src, "scatter_log_softmax")
    index, dim, size = groups_of(src, index, dim, None, dim_size)
    shifted = _below_maxima(src, index, dim, size)[0]
    total = scatter_sum(shifted.exp(), index, dim, None, size)
    return (shifted - (total + eps).log().gather(dim, index)).to(src.dtype)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """NaN is passed over, and an empty group gives 0. An `out` is one more term of each group."""
    check_real(src, "scatter_logsumexp")
    index, dim, size = groups_of(src, index, dim, out, dim_size)
    shifted, top = _below_maxima(src, index, dim, size)
    weights = shifted.masked_fill(shifted.isnan(), -math.inf).exp()
    total = scatter_sum(weights, index, dim, None, size)
    # A finite maximum weighs 1. The stand-in for the others keeps NaN out of the gradient.
    is_finite = total > 0
    result = ((torch.where(is_finite, total, 1.0) + eps).log() + top).to(src.dtype)
    if out is None:
        return torch.where(is_finite, result, top.nan_to_num())
    return filled(out, torch.where(is_finite, torch.logaddexp(out.clone(), result), out))


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The squared deviations are added to `out`, if there is one. The result is a new tensor."""
    index, dim, size = groups_of(src, index, dim, out, dim_size)
    if not src.is_floating_point():
        src = src.float()
    deviations = src - scatter_mean(src, index, dim, None, size).gather(dim, index)
    squares = scatter_sum(deviations * deviations, index, dim, out, size)
    count = (_plain.counts(index, dim, size) - int(unbiased)).clamp(min=1)
    divisor = count.to(torch.promote_types(src.dtype, torch.float32)) + 1e-6  # As in the original.
    return (squares / divisor).sqrt().to(squares.dtype)


def _below_maxima(src: Tensor, index: Tensor, dim: int, size: int) -> tuple[Tensor, Tensor]:
    """Each element less its group's maximum, and the maxima. A shift needs no gradient."""
    top = scatter_max(src.detach(), index, dim, None, size)[0]
    return src - top.gather(dim, index), top
