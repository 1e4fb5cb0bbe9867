"""Tensors without their data, in PyTorch's terms and in the library's."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import torch

from ..._core.definition import Definition
from ..._core.layout import SPELLINGS, Layout, unknown_dtype
from ..._errors import ArgumentError, UnsupportedError
from ..adapter import one_device

Description: TypeAlias = tuple[torch.dtype, tuple[int, ...], tuple[int, ...], torch.device]

TO_TORCH: dict[int, torch.dtype] = {
    dtype: getattr(torch, name) for dtype, name in SPELLINGS.items() if hasattr(torch, name)
}
_FROM_TORCH = {theirs: ours for ours, theirs in TO_TORCH.items()}


class Unread:
    """Stands for a tensor of which an op needs only the layout, so that its memory can go."""

    requires_grad = is_nested = False

    def __init__(self, description: Description) -> None:
        self.dtype, self.shape, self._strides, self.device = description

    def stride(self) -> tuple[int, ...]:
        return self._strides

    def numel(self) -> int:
        return math.prod(self.shape)

    def is_neg(self) -> bool:
        return False

    def data_ptr(self) -> int:
        return 0


def layout_of(description: Description, what: str) -> Layout:
    dtype, shape, strides, _ = description
    if dtype not in _FROM_TORCH:
        raise unknown_dtype(dtype, what)
    return Layout(_FROM_TORCH[dtype], tuple(shape), strides)


def common_device(op: Definition, devices: Sequence[torch.device]) -> torch.device:
    for name, device in zip(op.input_names, devices, strict=True):
        if device.type not in ("cpu", "cuda", "meta"):
            raise ArgumentError(f"{op.label(name)} must be on cpu or cuda, but is on {device}")
    return one_device(op, devices)


def is_strided(tensor: torch.Tensor | Unread) -> bool:
    return isinstance(tensor, Unread) or (tensor.layout == torch.strided and not tensor.is_nested)


def not_strided(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"{what} must be a strided tensor with memory, not a sparse or nested one"
    )
