"""Drop-ins for `mmcv.ops`."""

from torch import Tensor, nn

from .._catalogue import ops
from . import _regions
from ._deformable import ms_deform_attn_forward

__all__ = ["MultiScaleDeformableAttnFunction", "RoIAlign", "TINShift", "roi_align", "tin_shift"]


def roi_align(
    input: Tensor,
    rois: Tensor,
    output_size: _regions.Size,
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    pool_mode: str = "avg",
    aligned: bool = True,
) -> Tensor:
    """`rois` is [K, 5] with the image's index first. `pool_mode` is "avg" or "max"."""
    regions = _regions.from_table(rois)
    return _regions.pool(
        input, regions, output_size, spatial_scale, sampling_ratio, aligned, pool_mode
    )


class RoIAlign(nn.Module):
    """`roi_align` as a layer. With `use_torchvision` it averages, whatever `pool_mode` says."""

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
        mode = "avg" if self.use_torchvision else self.pool_mode
        settings = self.output_size, self.spatial_scale, self.sampling_ratio, mode, self.aligned
        return roi_align(input, rois, *settings)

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
