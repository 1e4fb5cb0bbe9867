"""The reductions in plain PyTorch, for the calls that our kernels do not serve.

An index has the shape of `src`, and `dim` counts from 0. TorchScript compiles all of this.
"""

import math

import torch
from torch import Tensor


def full(src: Tensor, dim: int, size: int, value: int) -> Tensor:
    shape = list(src.shape)
    shape[dim] = size
    return src.new_full(shape, value)


def sums(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    return full(src, dim, size, 0).scatter_add(dim, index, src)


def counts(index: Tensor, dim: int, size: int) -> Tensor:
    """The size of each group, or 1 for an empty one, in a shape that broadcasts to the sums."""
    if index.numel() > 0:
        for axis in range(index.dim()):
            if axis != dim and index.stride(axis) == 0:
                index = index.narrow(axis, 0, 1)
    return sums(torch.ones_like(index), index, dim, size).clamp(min=1)


def divided(total: Tensor, count: Tensor, rounding: str) -> Tensor:
    """`rounding` is for ints. Halves are divided in f32, since a count may not fit them."""
    if total.is_floating_point() or total.is_complex():
        wide = torch.promote_types(total.dtype, torch.float32)
        return (total.to(wide) / count).to(total.dtype)
    return torch.div(total, count, rounding_mode=rounding).to(total.dtype)


def extremes(
    src: Tensor, index: Tensor, dim: int, size: int, largest: bool
) -> tuple[Tensor, Tensor]:
    length, terms = src.size(dim), src.detach()
    worst = -math.inf if largest else math.inf
    if src.is_floating_point():
        terms = terms.masked_fill(terms.isnan(), worst)
    reduce = "amax" if largest else "amin"
    best = full(terms, dim, size, 0).scatter_reduce(dim, index, terms, reduce, include_self=False)
    loses = (terms != best.gather(dim, index)) | terms.isinf() & (terms == worst)

    places = torch.arange(length, device=src.device).view([-1] + [1] * (src.dim() - dim - 1))
    candidates = torch.where(loses, length, places)
    arg = full(index, dim, size, length).scatter_reduce(dim, index, candidates, "amin")
    return torch.cat([src, full(src, dim, 1, 0)], dim).gather(dim, arg), arg


def index_of_segments(offsets: Tensor, length: int) -> Tensor:
    """For each of `length` places: 1 more than its segment, and 0 before the first."""
    shape = list(offsets.shape)
    shape[-1] = length
    places = torch.arange(length, device=offsets.device).expand(shape)
    return torch.searchsorted(offsets.contiguous(), places.contiguous(), right=True)
