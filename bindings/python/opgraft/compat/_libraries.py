"""Where in other libraries each drop-in goes."""

import functools
import importlib
import inspect
import sys
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from . import _deformable, _served, _tracing, _transformers, mmcv, tin, torchvision
from ._imports import watch
from ._mamba_extensions import offer_missing
from ._redirect import DropIn, redirect
from ._scatter_extension import offer_torch_scatter
from ._transformers_mamba import redirect_model
from .torch import grid_sample


def _grid_sample_with_warning(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    if align_corners is None and not _tracing.is_compiling():
        # PyTorch warns of this default. An empty call is not served, so the words are its own.
        torch.nn.functional.grid_sample(torch.empty(0, 1, 1, 1), torch.empty(0, 1, 1, 2))
    return grid_sample(input, grid, mode, padding_mode, align_corners)


_SHIFT = DropIn(_served.tin_shift, mmcv.tin_shift)
_SAMPLER = DropIn(_served.linear_sampler, tin.linear_sampler)
_ATTENTION = DropIn(_served.attention, _deformable.ms_deform_attn_forward)
_LAYER = DropIn(_served.transformers_attention, _transformers.forward)

# The name of Deformable DETR's extension, and of the layer that transformers has in its place.
_DEFORMABLE = "MultiScaleDeformableAttention"

# By their module and name. Their layers need no row, since each calls one of these.
_DROP_INS = {
    "torch.nn.functional": {"grid_sample": DropIn(_served.grid_sample, _grid_sample_with_warning)},
    "torchvision.ops.roi_align": {
        "roi_align": DropIn(_served.torchvision_roi_align, torchvision.roi_align)
    },
    "torchvision.ops.deform_conv": {
        "deform_conv2d": DropIn(_served.deform_conv2d, torchvision.deform_conv2d)
    },
    "mmcv.ops.roi_align": {"roi_align": DropIn(_served.mmcv_roi_align, mmcv.roi_align)},
    "mmcv.ops.tin_shift": {"tin_shift": _SHIFT},
    "mmcv.ops.multi_scale_deform_attn": {"MultiScaleDeformableAttnFunction": _ATTENTION},
    "mmaction.models.backbones.resnet_tin": {"linear_sampler": _SAMPLER},
    "cuda_shift.rtc_wrap": {"ShiftFeatureFunc": _SHIFT},
    "ops.temporal_interlace": {"linear_sampler": _SAMPLER},
    _DEFORMABLE: {
        "ms_deform_attn_forward": _ATTENTION,
        "ms_deform_attn_backward": DropIn(
            _served.attention_gradients, _deformable.ms_deform_attn_backward
        ),
    },
}


def redirect_all(undo: ExitStack) -> None:
    _tracing.tag_compile_caches(undo)
    _offer_missing_extension(undo)
    offer_missing(undo)
    offer_torch_scatter(undo)
    undo.callback(watch(_DROP_INS.__contains__, functools.partial(_redirect_module, undo)))
    undo.callback(watch(_is_of_transformers, functools.partial(_redirect_layer, undo)))
    undo.callback(watch(_is_of_transformers, functools.partial(redirect_model, undo)))


def _offer_missing_extension(undo: ExitStack) -> None:
    """One that was built for another PyTorch is found, and fails only when it is imported."""
    try:
        importlib.import_module(_DEFORMABLE)
    except Exception:
        sys.modules[_DEFORMABLE] = _deformable
        undo.callback(sys.modules.pop, _DEFORMABLE, None)


def _redirect_module(undo: ExitStack, module: str, theirs: ModuleType) -> None:
    for name, drop_in in _DROP_INS[module].items():
        redirect(undo, theirs, name, drop_in)


def _is_of_transformers(module: str) -> bool:
    return module.startswith("transformers.models.") and ".modeling_" in module


def _redirect_layer(undo: ExitStack, _: str, theirs: ModuleType) -> None:
    """Each model has a class of its own. One that takes other arguments stays as it is."""
    layer = vars(theirs).get(_DEFORMABLE)
    forward = getattr(layer, "forward", None)
    if inspect.isfunction(forward) and _parameters(forward) == _parameters(_LAYER.function):
        redirect(undo, layer, "forward", _LAYER)


def _parameters(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)
