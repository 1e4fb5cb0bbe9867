"""Stands in for `torch_scatter`, where it is missing or does not load."""

import functools
import importlib
import sys
from contextlib import ExitStack
from types import ModuleType

from . import _torch_geometric, torch_scatter
from ._imports import watch

# Our module for each of the original's, both relative to their packages.
_MODULES = {
    "": "",
    ".scatter": ".scatter",
    ".segment_coo": ".segment_coo",
    ".segment_csr": ".segment_csr",
    ".utils": ".utils",
    ".composite": ".composite",
    ".composite.logsumexp": ".composite",
    ".composite.softmax": ".composite",
    ".composite.std": ".composite",
}


def offer_torch_scatter(undo: ExitStack) -> None:
    try:
        importlib.import_module("torch_scatter")
    except Exception:  # One that was built for another PyTorch may raise anything.
        for theirs, ours in _MODULES.items():
            sys.modules[f"torch_scatter{theirs}"] = sys.modules[torch_scatter.__name__ + ours]
            undo.callback(sys.modules.pop, f"torch_scatter{theirs}", None)
        undo.callback(watch(_is_of_pyg, functools.partial(_tell_pyg, undo)))


def _is_of_pyg(module: str) -> bool:
    return module.startswith("torch_geometric.")


def _tell_pyg(undo: ExitStack, _: str, module: ModuleType) -> None:
    """PyG looks for the extension once. If it finds none, it binds that name to `object`."""
    names = vars(module)
    if any(
        names.get("torch_scatter") is each for each in (object, torch_scatter, _torch_geometric)
    ):
        names["torch_scatter"] = _torch_geometric
        undo.callback(names.update, torch_scatter=object)
        if "WITH_TORCH_SCATTER" in names:
            names["WITH_TORCH_SCATTER"] = True
            undo.callback(names.update, WITH_TORCH_SCATTER=False)
