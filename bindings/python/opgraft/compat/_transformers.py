"""The drop-in for the `forward` of transformers' `MultiScaleDeformableAttention` layers."""

from torch import Tensor

from ._deformable import ms_deform_attn_forward


def forward(
    self: object,
    value: Tensor,
    value_spatial_shapes: Tensor,
    value_spatial_shapes_list: object,
    level_start_index: Tensor,
    sampling_locations: Tensor,
    attention_weights: Tensor,
    im2col_step: int,
) -> Tensor:
    levels = value_spatial_shapes, level_start_index
    # Under autocast the original's `grid_sample` widens halves to the type of the positions.
    widened = value.to(sampling_locations.dtype)
    return ms_deform_attn_forward(
        widened, *levels, sampling_locations, attention_weights, im2col_step
    )
