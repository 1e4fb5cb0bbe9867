"""Which calls `patch` gives to a drop-in: those that it would answer as the original does.

Each function takes the arguments of one original, and says no to whatever it does not recognise.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import _regions
from ._autocast import is_under_autocast
from ._positions import are_known_wild
from ._tracing import are_unobserved, host_values, is_compiling
from .torch import MODES, PADDING_MODES

_HALVES = (torch.float16, torch.bfloat16)
_WIDE = (torch.float32, torch.float64)
_INDICES = (torch.int32, torch.int64)

# ROCm's builds call their GPUs "cuda" too.
_DEVICES = ("cpu",) if torch.version.hip else ("cpu", "cuda")

_LARGEST_PIXEL = 2.0**24


def _are_ordinary(*tensors: Any) -> bool:
    """Whether they are plain, dense tensors, together on a device of ours."""
    if not are_unobserved(tensors):
        return False
    device = tensors[0].device
    return device.type in _DEVICES and all(
        each.device == device and each.layout == torch.strided and not each.is_nested
        for each in tensors
    )


def _types_fit(positions: Tensor, *data: Tensor) -> bool:
    """With positions in a half type an original rounds each step to it, and samples elsewhere."""
    may_be_half = positions.dtype == torch.float32 and is_under_autocast(positions)
    return positions.dtype in _WIDE and all(
        each.dtype == positions.dtype or (may_be_half and each.dtype in _HALVES) for each in data
    )


def grid_sample(
    input: Any,
    grid: Any,
    mode: Any = "bilinear",
    padding_mode: Any = "zeros",
    align_corners: Any = None,
) -> bool:
    return (
        _are_ordinary(input, grid)
        and _types_fit(grid, input)
        and input.ndim in (4, 5)
        and grid.ndim == input.ndim
        and bool(grid.shape[-1] == input.ndim - 2)
        and bool(grid.shape[0] == input.shape[0])
        and bool(input.numel() > 0)
        and mode in MODES
        and padding_mode in PADDING_MODES
        and (align_corners is None or isinstance(align_corners, bool))
    )


def torchvision_roi_align(
    input: Any,
    boxes: Any,
    output_size: Any,
    spatial_scale: Any = 1.0,
    sampling_ratio: Any = -1,
    aligned: Any = False,
) -> bool:
    tables, columns = (boxes, 4) if isinstance(boxes, (list, tuple)) else ([boxes], 5)
    return (
        _are_ordinary(input, *tables)
        and input.ndim == 4
        and input.numel() > 0
        and _settings_fit(output_size, spatial_scale, sampling_ratio)
        and isinstance(aligned, bool)
        and 0 < len(tables) <= input.shape[0]
        and all(_boxes_fit(table, columns, input, aligned) for table in tables)
    )


def mmcv_roi_align(
    input: Any,
    rois: Any,
    output_size: Any,
    spatial_scale: Any = 1.0,
    sampling_ratio: Any = 0,
    pool_mode: Any = "avg",
    aligned: Any = True,
) -> bool:
    return (
        isinstance(rois, Tensor)
        and pool_mode in ("avg", "max")
        and torchvision_roi_align(input, rois, output_size, spatial_scale, sampling_ratio, aligned)
    )


def _settings_fit(size: Any, scale: Any, ratio: Any) -> bool:
    sides = size if isinstance(size, (list, tuple)) else [size]
    if is_compiling() and any(isinstance(x, _regions.ARRAYS) for x in (*sides, scale, ratio)):
        return False  # Their values are not known.
    if isinstance(size, _regions.ARRAYS) and size.ndim == 0 and hasattr(size, "__len__"):
        return False  # The originals take what has a length for a pair.
    scale = _regions.number(scale)
    return (
        all(type(side) is int and side > 0 for side in _regions.height_and_width(size))
        and type(scale) in (int, float)
        and 0 < scale < math.inf
        and type(_regions.number(ratio)) is int
    )


def _boxes_fit(table: Tensor, columns: int, features: Tensor, aligned: bool) -> bool:
    # The originals give boxes no gradient, yet run the backward pass of all that made them, which
    # DistributedDataParallel waits for.
    if table.requires_grad and torch.is_grad_enabled():
        return False
    if table.ndim != 2 or table.shape[1] != columns or not _types_fit(table, features):
        return False
    # On the CPU, each original has its own answer or error for an aligned box with no area.
    values = host_values(table) if aligned else None
    has_area = values is None or bool((values[..., -2:] > values[..., -4:-2]).all())
    return has_area and not are_known_wild(table, _LARGEST_PIXEL)


def deform_conv2d(
    input: Any,
    offset: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = (1, 1),
    padding: Any = (0, 0),
    dilation: Any = (1, 1),
    mask: Any = None,
) -> bool:
    tensors = [each for each in (input, offset, weight, bias, mask) if each is not None]
    return (
        _are_ordinary(*tensors)
        # With many channels, the original's forward pass alone is faster.
        and torch.is_grad_enabled()
        and (input.requires_grad or offset.requires_grad)
        and input.dtype in _WIDE
        and all(each.dtype == input.dtype and each.numel() > 0 for each in tensors)
        and input.ndim == offset.ndim == weight.ndim == 4
        and _taps_fit(input, offset, weight, [stride, padding, dilation])
        and (bias is None or bias.shape == weight.shape[:1])
        and (mask is None or mask.shape == (len(input), offset.shape[1] // 2, *offset.shape[2:]))
        and not are_known_wild(offset, _LARGEST_PIXEL)
    )


def _taps_fit(image: Tensor, offset: Tensor, weight: Tensor, settings: Sequence[Any]) -> bool:
    pairs = [each if isinstance(each, (list, tuple)) else (each, each) for each in settings]
    if not all(len(pair) == 2 and all(type(each) is int for each in pair) for pair in pairs):
        return False
    outputs, depth, *taps = weight.shape
    batch, channels, *sides = image.shape
    offsets = 2 * taps[0] * taps[1]
    return (
        offset.shape[0] == batch
        and offset.shape[1] % offsets == channels % depth == 0
        and channels % (offset.shape[1] // offsets) == outputs % (channels // depth) == 0
        and all(
            min(step, gap, pad + 1) > 0
            and count == (side + 2 * pad - gap * (tap - 1) - 1) // step + 1
            for count, side, tap, step, pad, gap in zip(
                offset.shape[2:], sides, taps, *pairs, strict=True
            )
        )
    )


def tin_shift(input: Any, shift: Any) -> bool:
    return (
        _are_ordinary(input, shift)
        and input.dtype in _HALVES + _WIDE
        and shift.dtype in _INDICES
        and input.ndim == 4
        and _groups_fit(input, shift)
    )


def linear_sampler(data: Any, bias: Any) -> bool:
    return (
        _are_ordinary(data, bias)
        and data.dtype in _HALVES + _WIDE
        and bias.dtype in _WIDE
        and data.ndim == 5
        and _groups_fit(data, bias)
    )


def _groups_fit(clips: Tensor, shift: Tensor) -> bool:
    return (
        shift.ndim == 2
        and shift.shape[0] == clips.shape[0]
        and 0 < shift.shape[1] <= clips.shape[2]
        and clips.shape[2] % shift.shape[1] == 0
    )


def attention(
    value: Any, shapes: Any, start: Any, where: Any, weight: Any, im2col_step: Any
) -> bool:
    return (
        _are_ordinary(value, shapes, start, where, weight)
        and _types_fit(where, value, weight)
        and shapes.dtype in _INDICES
        and start.dtype in _INDICES
        and (value.ndim, weight.ndim) == (4, 5)
        and where.shape == (*weight.shape, 2)
        and (weight.shape[0], weight.shape[2]) == (value.shape[0], value.shape[2])
        and shapes.shape == (weight.shape[3], 2)
        and start.shape == (weight.shape[3],)
    )


def attention_gradients(
    value: Any, shapes: Any, start: Any, where: Any, weight: Any, cotangent: Any, im2col_step: Any
) -> bool:
    return (
        attention(value, shapes, start, where, weight, im2col_step)
        and _are_ordinary(value, cotangent)
        and cotangent.dtype == value.dtype
        and cotangent.shape == (*weight.shape[:2], value.shape[2] * value.shape[3])
    )


def transformers_attention(
    self: object,
    value: Any,
    shapes: Any,
    listed_shapes: Any,
    start: Any,
    where: Any,
    weight: Any,
    im2col_step: Any,
) -> bool:
    return (
        attention(value, shapes, start, where, weight, im2col_step)
        and isinstance(listed_shapes, (list, tuple))
        and _levels_agree(listed_shapes, shapes, start, value.shape[1])
        and not are_known_wild(where)
    )


def _levels_agree(listed: Sequence[Any], shapes: Tensor, start: Tensor, pixels: int) -> bool:
    """transformers reads only the list, and our op only the tensors."""
    if not all(type(side) is int and side > 0 for level in listed for side in level):
        return False
    areas = [height * width for height, width in listed]
    if len(areas) != shapes.shape[0] or sum(areas) != pixels:
        return False
    return host_values(shapes) is None or (
        shapes.tolist() == list(map(list, listed))
        and start.tolist() == [0, *itertools.accumulate(areas[:-1])]
    )


def transformers_scan(
    hidden_states: Any,
    dt: Any,
    A: Any,
    B: Any,
    C: Any,
    D: Any = None,
    z: Any = None,
    delta_bias: Any = None,
    *settings: Any,
    **named_settings: Any,
) -> bool:
    u = hidden_states
    steps = [each for each in (dt, z) if each is not None]
    channels = [each for each in (D, delta_bias) if each is not None]
    return (
        _are_ordinary(u, dt, A, B, C, D, *steps, *channels)
        and _types_agree(u, B, C, *steps)
        and all(each.dtype == torch.float32 for each in (A, *channels))
        and (u.ndim, A.ndim) == (3, 2)
        and u.numel() > 0
        and all(each.shape == u.shape for each in steps)
        and all(each.shape == (u.shape[1],) for each in channels)
        and A.shape[0] == u.shape[1]
        and B.shape == C.shape == (u.shape[0], A.shape[1], u.shape[2])
    )


def transformers_convolution(
    hidden_states: Any, weight: Any, bias: Any = None, activation: Any = None, **ignored: Any
) -> bool:
    x, biases = hidden_states, [] if bias is None else [bias]
    return (
        _are_ordinary(x, weight, *biases)
        and _types_agree(x, weight, *biases)
        and (x.ndim, weight.ndim) == (3, 2)
        and x.numel() > 0
        and weight.numel() > 0
        and weight.shape[0] == x.shape[1]
        and all(each.shape == (x.shape[1],) for each in biases)
        and activation in (None, "silu", "swish")
    )


def _types_agree(*reals: Tensor) -> bool:
    """Autocast makes one type of halves and f32."""
    types = {each.dtype for each in reals}
    if len(types) == 1:
        return reals[0].dtype in _HALVES + _WIDE
    return is_under_autocast(reals[0]) and types <= {*_HALVES, torch.float32}


def reduction(src: Any, ints: Any) -> bool:
    """A scatter or a reduction over segments, where `ints` is the index or the offsets."""
    return (
        _are_ordinary(src, ints)
        and src.dtype in _HALVES + _WIDE
        and ints.dtype in _INDICES
        and bool(src.numel() > 0)
    )
