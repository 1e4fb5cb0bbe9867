"""Drop-ins for `torchvision.ops`."""

from collections.abc import Sequence

from torch import Tensor, nn

from . import _regions
from ._deform_conv import DeformConv2d, deform_conv2d

__all__ = ["DeformConv2d", "RoIAlign", "deform_conv2d", "roi_align"]


def roi_align(
    input: Tensor,
    boxes: Tensor | Sequence[Tensor],
    output_size: _regions.Size,
    spatial_scale: float | Tensor = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """`boxes` is [K, 5] with the image's index first, or a list of [L, 4], one for each image."""
    regions = _regions.from_table(boxes) if isinstance(boxes, Tensor) else _regions.from_list(boxes)
    return _regions.pool(input, regions, output_size, spatial_scale, sampling_ratio, aligned, "avg")


class RoIAlign(nn.Module):
    """`roi_align` as a layer."""

    def __init__(
        self,
        output_size: _regions.Size,
        spatial_scale: float,
        sampling_ratio: int,
        aligned: bool = False,
    ) -> None:
        super().__init__()
        self.output_size = output_size
        self.spatial_scale = spatial_scale
        self.sampling_ratio = sampling_ratio
        self.aligned = aligned

    def forward(self, input: Tensor, rois: Tensor | Sequence[Tensor]) -> Tensor:
        settings = self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned
        return roi_align(input, rois, *settings)

    def extra_repr(self) -> str:
        names = "output_size", "spatial_scale", "sampling_ratio", "aligned"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)
