"""What the drop-ins for RoiAlign share."""

from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from .._catalogue import ops
from .._errors import ArgumentError, type_name

Size: TypeAlias = int | Sequence[int]


def height_and_width(size: Size) -> tuple[int, int]:
    if not isinstance(size, Sequence):
        return size, size
    if len(size) != 2:
        raise ArgumentError(f"roi_align: output_size must be an int or a pair, but got {size}")
    return size[0], size[1]


def from_table(table: Tensor) -> tuple[Tensor, Tensor]:
    """The boxes and their images, from rows of (image, x1, y1, x2, y2)."""
    _check_columns(table, 5, "the boxes")
    return table[:, 1:], table[:, 0].long()


def from_list(per_image: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The boxes and their images, from rows of (x1, y1, x2, y2) for each image."""
    if not isinstance(per_image, Sequence) or not per_image:
        raise ArgumentError(
            "roi_align: the boxes must be a tensor, or a list with a tensor for each image"
        )
    for boxes in per_image:
        _check_columns(boxes, 4, "each item of the list of boxes")
    images = [
        torch.full_like(boxes[:, 0], image, dtype=torch.int64)
        for image, boxes in enumerate(per_image)
    ]
    return torch.cat(list(per_image)), torch.cat(images)


def _check_columns(boxes: object, count: int, what: str) -> None:
    if not isinstance(boxes, Tensor) or boxes.ndim != 2 or boxes.shape[1] != count:
        given = f"shape {list(boxes.shape)}" if isinstance(boxes, Tensor) else type_name(boxes)
        raise ArgumentError(f"roi_align: {what} must be a tensor [K, {count}], but got {given}")


def pool(
    features: Tensor,
    regions: tuple[Tensor, Tensor],
    output_size: Size,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    mode: str,
) -> Tensor:
    boxes, images = regions
    height, width = height_and_width(output_size)
    pooled: Tensor = ops.roi_align(
        features,
        boxes.detach(),  # The originals give boxes no gradient, and models count on that.
        images,
        out_h=height,
        out_w=width,
        spatial_scale=spatial_scale,
        sampling_ratio=max(sampling_ratio, 0),
        aligned=bool(aligned),
        mode=mode,
    )
    return pooled
