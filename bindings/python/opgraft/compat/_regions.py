"""What the drop-ins for RoiAlign share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._catalogue import ops
from .._errors import ArgumentError, type_name

Size: TypeAlias = int | Sequence[int] | Tensor | NDArray[np.integer[Any]]

ARRAYS = (Tensor, np.ndarray, np.generic)


def number(setting: Any) -> Any:
    """The originals take an array of one element wherever they take a number."""
    return setting.item() if isinstance(setting, ARRAYS) else setting


def height_and_width(size: Size) -> tuple[int, int]:
    sides: Any = size.tolist() if isinstance(size, ARRAYS) else size
    if not isinstance(sides, Sequence):
        return sides, sides
    if len(sides) != 2:
        raise ArgumentError(f"roi_align: output_size must be an int or a pair, but got {size}")
    return number(sides[0]), number(sides[1])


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
    spatial_scale: float | Tensor,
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
        spatial_scale=number(spatial_scale),
        sampling_ratio=max(number(sampling_ratio), 0),
        aligned=bool(aligned),
        mode=mode,
    )
    if boxes.requires_grad and not pooled.requires_grad:
        pooled = _NoGradient.apply(pooled, boxes)  # type: ignore[no-untyped-call]
    return pooled


class _NoGradient(torch.autograd.Function):
    """Lets `backward` run where only the boxes need a gradient, as it does with the originals."""

    generate_vmap_rule = True

    @staticmethod
    def forward(pooled: Tensor, boxes: Tensor) -> Tensor:
        return pooled.clone()  # An input that is returned could not be changed in place.

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor, None]:
        return cotangent, None
