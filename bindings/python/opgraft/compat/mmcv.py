"""Drop-ins for `mmcv.ops`."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

import torch
from torch import Tensor, nn

from .._catalogue import ops
from .._errors import ArgumentError
from . import _regions, torchvision
from ._deformable import ms_deform_attn_forward

__all__ = ["MultiScaleDeformableAttnFunction", "RoIAlign", "TINShift", "roi_align", "tin_shift"]

_Parameters = ParamSpec("_Parameters")

# mmcv's `RoIAlign` takes these too, and configurations of MMDetection use them.
_OTHER_NAMES = {"out_size": "output_size", "sample_num": "sampling_ratio"}

# What mmcv's search for a maximum starts from, and so gives for a bin with no samples.
_NO_MAXIMUM_ON_CPU = -10000.0
_NO_MAXIMUM_ON_GPU = torch.finfo(torch.float32).min


def roi_align(
    input: Tensor,
    rois: Tensor,
    output_size: _regions.Size,
    spatial_scale: float | Tensor = 1.0,
    sampling_ratio: int = 0,
    pool_mode: str = "avg",
    aligned: bool = True,
) -> Tensor:
    """`rois` is [K, 5] with the image's index first. `pool_mode` is "avg" or "max"."""
    regions = _regions.from_table(rois)
    pooled = _regions.pool(
        input, regions, output_size, spatial_scale, sampling_ratio, aligned, pool_mode
    )
    if pool_mode == "max" and aligned and sampling_ratio <= 0:
        has_no_samples = (rois[:, 3:] <= rois[:, 1:3]).any(1).view(-1, 1, 1, 1)
        lowest = _NO_MAXIMUM_ON_CPU if input.is_cpu else _NO_MAXIMUM_ON_GPU
        # By way of f32, since it overflows a half to -inf.
        filler = torch.full((), lowest, dtype=torch.float32, device=input.device).to(pooled.dtype)
        return torch.where(has_no_samples, filler, pooled)
    return pooled


def _with_other_names(init: Callable[_Parameters, None]) -> Callable[_Parameters, None]:
    @functools.wraps(init)
    def renaming(*args: Any, **kwargs: Any) -> None:
        for other, name in _OTHER_NAMES.items():
            if other in kwargs and name in kwargs:
                raise ArgumentError(f"RoIAlign: give {name} or {other}, but not both")
        named: Any = {_OTHER_NAMES.get(name, name): value for name, value in kwargs.items()}
        init(*args, **named)

    return renaming


class RoIAlign(nn.Module):
    """`roi_align` as a layer. With `use_torchvision` it averages, whatever `pool_mode` says."""

    @_with_other_names
    def __init__(
        self,
        output_size: _regions.Size,
        spatial_scale: float = 1.0,
        sampling_ratio: int = 0,
        pool_mode: str = "avg",
        aligned: bool = True,
        use_torchvision: bool = False,
    ) -> None:
        super().__init__()
        self.output_size = _regions.height_and_width(output_size)
        self.spatial_scale = float(spatial_scale)
        self.sampling_ratio = int(sampling_ratio)
        self.pool_mode = pool_mode
        self.aligned = aligned
        self.use_torchvision = use_torchvision

    def forward(self, input: Tensor, rois: Tensor) -> Tensor:
        settings = self.output_size, self.spatial_scale, self.sampling_ratio
        if self.use_torchvision:
            return torchvision.roi_align(input, rois, *settings, self.aligned)
        return roi_align(input, rois, *settings, self.pool_mode, self.aligned)

    def extra_repr(self) -> str:
        names = "output_size", "spatial_scale", "sampling_ratio", "pool_mode", "aligned"
        return ", ".join(f"{name}={getattr(self, name)}" for name in (*names, "use_torchvision"))


class MultiScaleDeformableAttnFunction:
    """`apply` takes the inputs of `ops.deform_attention`, and an `im2col_step` that it ignores."""

    apply = staticmethod(ms_deform_attn_forward)


def tin_shift(input: Tensor, shift: Tensor) -> Tensor:
    """Moves each group of channels of `input` [N, T, C, S] later by `shift` [N, G] frames."""
    shifted: Tensor = ops.temporal_shift(input, shift)
    return shifted


class TINShift(nn.Module):
    """`tin_shift` as a layer."""

    def forward(self, input: Tensor, shift: Tensor) -> Tensor:
        return tin_shift(input, shift)
