"""The extension of Deformable DETR, which `patch` offers as `MultiScaleDeformableAttention`.

Its `im2col_step` only cut the batch into pieces.
"""

from torch import Tensor

from .._catalogue import ops

_GRADIENTS = ops.deform_attention.vjp()


def ms_deform_attn_forward(
    value: Tensor, shapes: Tensor, start: Tensor, where: Tensor, weight: Tensor, im2col_step: int
) -> Tensor:
    attended: Tensor = ops.deform_attention(value, shapes, start, where, weight)
    return attended


def ms_deform_attn_backward(
    value: Tensor,
    shapes: Tensor,
    start: Tensor,
    where: Tensor,
    weight: Tensor,
    cotangent: Tensor,
    im2col_step: int,
) -> list[Tensor]:
    """The gradients of `value`, `where` and `weight`."""
    return list(_GRADIENTS(value, shapes, start, where, weight, cotangent))
