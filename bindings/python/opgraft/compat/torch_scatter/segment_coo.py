"""Scatters along the last axis of a sorted `index`, and the gather that undoes them."""

from torch import Tensor

from ..._errors import ArgumentError
from ._arguments import filled, last_axis
from .scatter import means, scatter_max, scatter_min, scatter_sum


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return scatter_sum(src, index, last_axis(src, index, "index"), out, dim_size)


def segment_add_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_sum_coo(src, index, out, dim_size)


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Ints round toward zero."""
    return means(src, index, last_axis(src, index, "index"), out, dim_size, "trunc")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return scatter_min(src, index, last_axis(src, index, "index"), out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return scatter_max(src, index, last_axis(src, index, "index"), out, dim_size)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`reduce` is "sum", "add", "mean", "min" or "max"."""
    if reduce in ("sum", "add"):
        return segment_sum_coo(src, index, out, dim_size)
    if reduce == "mean":
        return segment_mean_coo(src, index, out, dim_size)
    if reduce == "min":
        return segment_min_coo(src, index, out, dim_size)[0]
    if reduce == "max":
        return segment_max_coo(src, index, out, dim_size)[0]
    raise ArgumentError(f"reduce must be sum, add, mean, min or max, but got '{reduce}'")


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """For each index, that element of `src`."""
    dim = last_axis(src, index, "index")
    if dim == 0:
        return filled(out, src.index_select(0, index))
    shape = list(src.shape)
    shape[dim] = index.size(dim)
    index = index.long().view(list(index.shape) + [1] * (src.dim() - index.dim()))
    return filled(out, src.gather(dim, index.expand(shape)))
