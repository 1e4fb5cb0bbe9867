"""Drop-ins for the code of the Temporal Interlacing Network."""

import torch
from torch import Tensor

from .._catalogue import ops
from .._errors import ArgumentError
from .mmcv import tin_shift

__all__ = ["ShiftFeatureFunc", "linear_sampler"]


class ShiftFeatureFunc:
    """Moves each group of channels of `data` [N, T, C, S] later by `shift` [N, G] frames.

    Call `apply`, or an instance, as one did with an `autograd.Function` before PyTorch 1.5.
    """

    @staticmethod
    def apply(data: Tensor, shift: Tensor) -> Tensor:
        return tin_shift(data, shift)

    def __call__(self, data: Tensor, shift: Tensor) -> Tensor:
        return tin_shift(data, shift)


def linear_sampler(data: Tensor, bias: Tensor) -> Tensor:
    """Moves each group of channels of `data` [N, T, C, H, W] later by a real `bias` [N, G]."""
    if data.ndim != 5:
        raise ArgumentError(
            f"linear_sampler: data must be [N, T, C, H, W], but got shape {list(data.shape)}"
        )
    # The original multiplies by weights that are f32 at least.
    dtype = torch.promote_types(torch.promote_types(data.dtype, bias.dtype), torch.float32)
    sampled: Tensor = ops.interlace(data.flatten(3).to(dtype), bias)
    return sampled.contiguous().view(data.shape)
