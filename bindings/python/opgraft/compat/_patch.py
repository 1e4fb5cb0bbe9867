"""Swaps the drop-ins into the libraries that are loaded."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from .._errors import warn

# A row is a module of theirs, a name in it, and our module that has a drop-in of that name. Their
# layers need no row: each calls one of these, so layers that exist already are swapped too.
_ORIGINALS = (
    ("torchvision.ops.roi_align", "roi_align", ".torchvision"),
    ("mmcv.ops.roi_align", "roi_align", ".mmcv"),
    ("mmcv.ops.tin_shift", "tin_shift", ".mmcv"),
    ("mmaction.models.backbones.resnet_tin", "linear_sampler", ".tin"),
    ("cuda_shift.rtc_wrap", "ShiftFeatureFunc", ".tin"),
    ("ops.temporal_interlace", "linear_sampler", ".tin"),
)


def patch() -> contextlib.AbstractContextManager[object]:
    """Makes the libraries that are loaded use the drop-ins, in every thread.

    That lasts for good or, if the result is used in a `with`, until the block ends. It reaches each
    module that has imported an original, under whatever name.
    """
    undo = contextlib.ExitStack()
    loaded = [row for row in _ORIGINALS if hasattr(sys.modules.get(row[0]), row[1])]
    if not loaded:
        warn("opgraft.compat.patch found no library that it knows; import the model first")
    for theirs, name, ours in loaded:
        original = getattr(sys.modules[theirs], name)
        substitute = _copy_of(getattr(importlib.import_module(ours, __package__), name))
        _rebind(original, substitute)
        undo.callback(_rebind, substitute, original)
    return undo


def _copy_of(drop_in: Any) -> object:
    """Whoever holds a copy got it from a patched module, and is owed the original afterwards.

    A wrapper would not do, since mmcv reads the parameters in the `__code__` of `roi_align`.
    """
    if isinstance(drop_in, type):
        return type(drop_in.__name__, (drop_in,), {"__module__": drop_in.__module__})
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
