"""Checks the arguments of `torch_scatter`'s functions, and fills in what they leave out."""

import torch
from torch import Tensor

from ..._errors import ArgumentError
from .utils import broadcast


def groups_of(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> tuple[Tensor, int, int]:
    """The index in the shape of `src`, the axis as counted from 0, and the number of groups."""
    if not -src.dim() <= dim < src.dim():
        raise ArgumentError(f"dim is {dim}, but src has {src.dim()} axes")
    dim = dim % src.dim()
    _check_ints(index, "index")
    if out is not None:
        size = out.size(dim)
    elif dim_size is not None:
        # Programs often pass `index.max() + 1`. A symbolic int must stay one.
        size = int(dim_size) if isinstance(dim_size, Tensor) else dim_size
    else:
        size = int(index.max()) + 1 if index.numel() > 0 else 0
    return broadcast(index.long(), src, dim), dim, size


def last_axis(src: Tensor, ints: Tensor, name: str) -> int:
    """Segments lie along the axis of `src` that is the last of their index or offsets."""
    if not 1 <= ints.dim() <= src.dim():
        raise ArgumentError(f"{name} must have 1 to {src.dim()} axes, but has {ints.dim()}")
    _check_ints(ints, name)
    return ints.dim() - 1


def offsets_of(src: Tensor, indptr: Tensor) -> Tensor:
    """With the leading axes of `src`. No offsets at all make no segments, as one offset does."""
    dim = last_axis(src, indptr, "indptr")
    shape = list(src.shape[: dim + 1])
    shape[dim] = max(indptr.size(dim), 1)
    return indptr.expand(shape) if indptr.size(dim) > 0 else indptr.new_zeros(shape)


def check_real(src: Tensor, function: str) -> None:
    if not src.is_floating_point():
        raise ArgumentError(f"{function}: src must hold floating-point numbers")


def filled(out: Tensor | None, result: Tensor) -> Tensor:
    """The result, in `out` if there is one."""
    if out is None:
        return result
    if out.shape != result.shape:
        raise ArgumentError(f"out must have shape {list(result.shape)}, not {list(out.shape)}")
    return out.copy_(result)


def _check_ints(ints: Tensor, name: str) -> None:
    if ints.is_floating_point() or ints.is_complex() or ints.dtype == torch.bool:
        raise ArgumentError(f"{name} must hold ints")
