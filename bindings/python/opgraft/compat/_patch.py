"""Swaps the drop-ins into other libraries."""

import contextlib
import functools
import importlib
import inspect
import sys
import threading
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any, ClassVar

from .._fork import held_across_forks
from ._imports import watch

# For a module of theirs, a name in it, and our module that has a drop-in of that name. Their layers
# need no row: each calls one of these, so layers that exist already are swapped too.
_ORIGINALS = {
    "torch.nn.functional": ("grid_sample", ".torch"),
    "torchvision.ops.roi_align": ("roi_align", ".torchvision"),
    "mmcv.ops.roi_align": ("roi_align", ".mmcv"),
    "mmcv.ops.tin_shift": ("tin_shift", ".mmcv"),
    "mmcv.ops.multi_scale_deform_attn": ("MultiScaleDeformableAttnFunction", ".mmcv"),
    "mmaction.models.backbones.resnet_tin": ("linear_sampler", ".tin"),
    "cuda_shift.rtc_wrap": ("ShiftFeatureFunc", ".tin"),
    "ops.temporal_interlace": ("linear_sampler", ".tin"),
}

# The name of Deformable DETR's extension, and of the layer that transformers has in its place.
_DEFORMABLE = "MultiScaleDeformableAttention"


class _Patch:
    """One user of the process's one set of swaps, which are undone when the last has left."""

    _lock = held_across_forks(threading.RLock())
    _users: ClassVar[set["_Patch"]] = set()
    _undo = contextlib.ExitStack()

    def __init__(self) -> None:
        with self._lock:
            if not self._users:
                _swap_all(self._undo)
            self._users.add(self)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users.discard(self)
            if not self._users:
                self._undo.close()


def patch() -> contextlib.AbstractContextManager[None]:
    """Makes other libraries use the drop-ins, in every thread, whether or not they are loaded yet.

    That lasts for good or, if the result is used in a `with`, until the block ends. It reaches each
    module that has imported an original, under whatever name.
    """
    return _Patch()


def _swap_all(undo: contextlib.ExitStack) -> None:
    _offer_extension(undo)
    undo.callback(watch(_ORIGINALS.__contains__, functools.partial(_swap_original, undo)))
    undo.callback(watch(_is_of_transformers, functools.partial(_swap_layer, undo)))


def _ours(module: str) -> ModuleType:
    """Not imported with this one, since they all import PyTorch."""
    return importlib.import_module(module, __package__)


def _offer_extension(undo: contextlib.ExitStack) -> None:
    ours, theirs = _ours("._deformable"), sys.modules.get(_DEFORMABLE)
    if theirs is None:
        sys.modules[_DEFORMABLE] = ours
        undo.callback(sys.modules.pop, _DEFORMABLE, None)
    elif theirs is not ours:
        for name in "ms_deform_attn_forward", "ms_deform_attn_backward":
            _swap(undo, theirs, name, ours)


def _swap_original(undo: contextlib.ExitStack, module: str, theirs: ModuleType) -> None:
    name, ours = _ORIGINALS[module]
    _swap(undo, theirs, name, _ours(ours))


def _swap(undo: contextlib.ExitStack, theirs: ModuleType, name: str, ours: ModuleType) -> None:
    if hasattr(theirs, name):
        original, substitute = getattr(theirs, name), _copy_of(getattr(ours, name))
        substitute.__module__, substitute.__qualname__ = theirs.__name__, name  # For pickles.
        _rebind(original, substitute)
        undo.callback(_rebind, substitute, original)


def _is_of_transformers(module: str) -> bool:
    return module.startswith("transformers.models.") and ".modeling_" in module


def _swap_layer(undo: contextlib.ExitStack, _: str, theirs: ModuleType) -> None:
    """Each model has a class of its own. One that takes other arguments stays as it is."""
    layer, forward = vars(theirs).get(_DEFORMABLE), _ours("._transformers").forward
    if layer is not None and _parameters(layer.forward) == _parameters(forward):
        undo.callback(setattr, layer, "forward", layer.forward)
        layer.forward = forward


def _parameters(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)


def _copy_of(drop_in: Any) -> Any:
    """Whoever holds a copy got it from a patched module, and is owed the original afterwards.

    A wrapper would not do, since mmcv reads the parameters in the `__code__` of `roi_align`.
    """
    if isinstance(drop_in, type):
        return type(drop_in.__name__, (drop_in,), {})
    copy = FunctionType(drop_in.__code__, drop_in.__globals__, argdefs=drop_in.__defaults__)
    return functools.update_wrapper(copy, drop_in)


def _rebind(old: object, new: object) -> None:
    for namespace in _namespaces():
        for name, value in list(namespace.items()):
            if value is old:
                namespace[name] = new


def _namespaces() -> Iterator[dict[str, object]]:
    # Asking a lazy module for anything, even for its class, would load it.
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            yield ModuleType.__getattribute__(module, "__dict__")
