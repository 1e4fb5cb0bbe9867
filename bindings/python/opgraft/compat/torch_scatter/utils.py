"""The helper of `torch_scatter` that other libraries import."""

from torch import Tensor

__all__ = ["broadcast"]


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """A view of `src` in the shape of `other`.

    If `src` has one axis, that becomes axis `dim`. If it has several, they are the first ones.
    """
    shape = list(src.shape)
    if src.dim() == 1:
        shape = [1] * (dim + other.dim() if dim < 0 else dim) + shape
    return src.view(shape + [1] * (other.dim() - len(shape))).expand(other.shape)
