"""Drop-ins for `torch.nn.functional`."""

from torch import Tensor

from .._catalogue import ops
from .._errors import ArgumentError

__all__ = ["grid_sample"]


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Samples images [N, C, H, W] at a `grid` [N, P, Q, 2], or volumes at one [N, O, P, Q, 3]."""
    if input.ndim not in (4, 5):
        raise ArgumentError(
            f"grid_sample: input must have 4 or 5 axes, but got shape {list(input.shape)}"
        )
    op = ops.grid_sample_2d if input.ndim == 4 else ops.grid_sample_3d
    sampled: Tensor = op(
        input, grid, mode=mode, padding=padding_mode, align_corners=bool(align_corners)
    )
    return sampled
