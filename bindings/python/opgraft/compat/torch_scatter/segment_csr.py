"""Reductions over segments of `src`, and the gather that undoes them.

Segment s runs from `indptr[..., s]` up to `indptr[..., s + 1]`, along the axis of `src` that is the
last of `indptr`. An empty segment gives 0. An `out` is overwritten, and returned.
"""

import torch
from torch import Tensor
from torch.jit import is_scripting  # type: ignore[attr-defined]

from ..._errors import ArgumentError
from . import _kernels, _plain
from ._arguments import filled, offsets_of
from .segment_coo import gather_coo
from .utils import broadcast


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    offsets = offsets_of(src, indptr)
    if not is_scripting():
        ours = _kernels.segment("segment_sum", src, offsets)
        if ours is not None:
            return filled(out, ours)
    index, dim, size = _as_groups(src, offsets)
    return filled(out, _plain.sums(src, index, dim, size).narrow(dim, 1, size - 2).contiguous())


def segment_add_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_sum_csr(src, indptr, out)


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Ints round toward zero."""
    offsets = offsets_of(src, indptr)
    if not is_scripting():
        ours = _kernels.segment("segment_mean", src, offsets)
        if ours is not None:
            return filled(out, ours)
    total = segment_sum_csr(src, offsets)
    count = broadcast(offsets.diff().clamp(min=1), total, offsets.dim() - 1)
    return filled(out, _plain.divided(total, count, "trunc"))


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The minima and their places, as in `scatter_min`."""
    return _extremes(src, indptr, out, largest=False)


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The maxima and their places, as in `scatter_max`."""
    return _extremes(src, indptr, out, largest=True)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """`reduce` is "sum", "add", "mean", "min" or "max"."""
    if reduce in ("sum", "add"):
        return segment_sum_csr(src, indptr, out)
    if reduce == "mean":
        return segment_mean_csr(src, indptr, out)
    if reduce in ("min", "max"):
        return _extremes(src, indptr, out, reduce == "max")[0]
    raise ArgumentError(f"reduce must be sum, add, mean, min or max, but got '{reduce}'")


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats element s of `src` throughout segment s. The rest of an `out` stays as it is."""
    offsets = offsets_of(src, indptr)
    dim, segments = offsets.dim() - 1, offsets.size(-1) - 1
    if src.size(dim) != segments:
        raise ArgumentError(f"indptr has {segments} segments, but src has {src.size(dim)}")
    if out is None:
        return _repeated(src, offsets, int(offsets[..., -1].max()) if src.numel() > 0 else 0)
    places = torch.arange(out.size(dim), device=src.device)
    covered = broadcast((offsets[..., :1] <= places) & (places < offsets[..., -1:]), out, dim)
    return filled(out, torch.where(covered, _repeated(src, offsets, out.size(dim)), out))


def _repeated(src: Tensor, offsets: Tensor, length: int) -> Tensor:
    if not is_scripting():
        ours = _kernels.gather(src, offsets, length)
        if ours is not None:
            return ours
    dim = offsets.dim() - 1
    zeros = _plain.full(src, dim, 1, 0)
    return gather_coo(
        torch.cat([zeros, src, zeros], dim), _plain.index_of_segments(offsets, length)
    )


def _extremes(
    src: Tensor, indptr: Tensor, out: Tensor | None, largest: bool
) -> tuple[Tensor, Tensor]:
    offsets = offsets_of(src, indptr)
    if not is_scripting():
        ours = _kernels.segment_extremes(src, offsets, largest)
        if ours is not None:
            return filled(out, ours[0]), ours[1]
    index, dim, size = _as_groups(src, offsets)
    best, arg = _plain.extremes(src, index, dim, size, largest)
    best, arg = best.narrow(dim, 1, size - 2), arg.narrow(dim, 1, size - 2)
    return filled(out, best.contiguous()), arg.contiguous()


def _as_groups(src: Tensor, offsets: Tensor) -> tuple[Tensor, int, int]:
    """The index, axis and size of a scatter. Its first and last groups are in no segment."""
    dim = offsets.dim() - 1
    index = _plain.index_of_segments(offsets, src.size(dim))
    return broadcast(index, src, dim), dim, offsets.size(-1) + 1
