"""Drop-ins for `torch.nn.functional`."""

import torch
from torch import Tensor

from .._catalogue import ops
from .._errors import ArgumentError
from ._autocast import is_under_autocast
from ._ctc import ctc_loss
from ._positions import are_known_wild

__all__ = ["ctc_loss", "grid_sample"]

# In the order of their numbers in `torch.grid_sampler`.
MODES = ("bilinear", "nearest", "bicubic")
PADDING_MODES = ("zeros", "border", "reflection")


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
    aligned = bool(align_corners)
    if mode in MODES and padding_mode in PADDING_MODES and _needs_pytorch(grid, mode, padding_mode):
        numbers = MODES.index(mode), PADDING_MODES.index(padding_mode)
        return torch.grid_sampler(input, grid, *numbers, aligned)
    if is_under_autocast(input):
        input = input.to(_type_under_autocast(input, grid))

    # Where a position is not finite, PyTorch reflects it to the first pixel, and its bicubic
    # weights are NaN.
    positions = grid.nan_to_num(-1.0, -1.0, -1.0) if padding_mode == "reflection" else grid
    op = ops.grid_sample_2d if input.ndim == 4 else ops.grid_sample_3d
    sampled: Tensor = op(input, positions, mode=mode, padding=padding_mode, align_corners=aligned)
    if mode == "bicubic":
        zero_or_nan = (0 * grid.detach()).sum(-1).unsqueeze(1)
        sampled.add_(zero_or_nan)
    return sampled


def _needs_pytorch(grid: Tensor, mode: str, padding_mode: str) -> bool:
    """We lack bicubic volumes, and its CPU kernels each treat a wild position differently."""
    if grid.ndim == 5 and mode == "bicubic":
        return True
    # Here ours give the same, and the backward pass of PyTorch's kills the process at a NaN.
    if grid.ndim == 4 and mode == "bilinear" and padding_mode != "zeros":
        return False
    return are_known_wild(grid)


def _type_under_autocast(input: Tensor, grid: Tensor) -> torch.dtype:
    """PyTorch's rule depends on the device, so an empty call asks it."""
    no_images = torch.empty(0, 1, 1, 1, dtype=input.dtype, device=input.device)
    no_grid = torch.empty(0, 1, 1, 2, dtype=grid.dtype, device=input.device)
    return torch.grid_sampler(no_images, no_grid, 0, 0, False).dtype
