"""Reductions over the elements of `src` that share an index along the axis `dim`.

`index` broadcasts to the shape of `src`. The result has `dim_size` places along that axis, by
default just enough for the largest index. An `out` takes part in the reduction, and is returned.
"""

import torch
from torch import Tensor
from torch.jit import is_scripting  # type: ignore[attr-defined]

from ..._errors import ArgumentError
from . import _kernels, _plain
from ._arguments import filled, groups_of


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    index, dim, size = groups_of(src, index, dim, out, dim_size)
    if out is not None:
        return out.scatter_add_(dim, index, src)
    if not is_scripting():
        ours = _kernels.scatter("scatter_sum", src, index, dim, size)
        if ours is not None:
            return ours
    return _plain.sums(src, index, dim, size)


def scatter_add(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return scatter_sum(src, index, dim, out, dim_size)


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """An empty group gives 1."""
    index, dim, size = groups_of(src, index, dim, out, dim_size)
    start = _plain.full(src, dim, size, 1) if out is None else out.clone()
    return filled(out, start.scatter_reduce(dim, index, src, "prod"))


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Ints round down. An `out` adds to the sum, but not to the count."""
    return means(src, index, dim, out, dim_size, "floor")


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The minima and their places, as in `scatter_max`."""
    return _extremes(src, index, dim, out, dim_size, largest=False)


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The maxima, and the first place along `dim` at which each was found.

    NaN and -inf are passed over. A group with nothing else gives 0, at the place `src.size(dim)`.
    That is also the place wherever `out` is not exceeded.
    """
    return _extremes(src, index, dim, out, dim_size, largest=True)


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`reduce` is "sum", "add", "mul", "mean", "min" or "max"."""
    if reduce in ("sum", "add"):
        return scatter_sum(src, index, dim, out, dim_size)
    if reduce == "mul":
        return scatter_mul(src, index, dim, out, dim_size)
    if reduce == "mean":
        return scatter_mean(src, index, dim, out, dim_size)
    if reduce in ("min", "max"):
        return _extremes(src, index, dim, out, dim_size, reduce == "max")[0]
    raise ArgumentError(f"reduce must be sum, add, mul, mean, min or max, but got '{reduce}'")


def means(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, rounding: str
) -> Tensor:
    index, dim, size = groups_of(src, index, dim, out, dim_size)
    if not is_scripting():
        ours = _kernels.scatter("scatter_mean", src, index, dim, size) if out is None else None
        if ours is not None:
            return ours
    total = scatter_sum(src, index, dim, out, size)
    return filled(out, _plain.divided(total, _plain.counts(index, dim, size), rounding))


def _extremes(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, largest: bool
) -> tuple[Tensor, Tensor]:
    index, dim, size = groups_of(src, index, dim, out, dim_size)
    found: tuple[Tensor, Tensor] | None = None
    if not is_scripting():
        found = _kernels.scatter_extremes(src, index, dim, size, largest)
    if found is None:
        found = _plain.extremes(src, index, dim, size, largest)
    best, arg = found
    if out is None:
        return best, arg
    wins = (arg < src.size(dim)) & (best > out if largest else best < out)
    return filled(out, torch.where(wins, best, out)), torch.where(wins, arg, src.size(dim))
