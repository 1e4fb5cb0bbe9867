"""Stands in for the modules of Mamba's extensions, where they are missing or do not load."""

import importlib
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import _causal_conv1d, _selective_scan_cuda, mamba

_INTERFACE = mamba.causal_conv1d_fn, mamba.causal_conv1d_update

# The functions of each module, by its package. A package comes before its modules.
_PACKAGES: dict[str, dict[str, Sequence[Callable[..., object]]]] = {
    "selective_scan_cuda": {"": (_selective_scan_cuda.fwd, _selective_scan_cuda.bwd)},
    "causal_conv1d": {
        "": _INTERFACE,
        "causal_conv1d_interface": _INTERFACE,
        "causal_conv1d_varlen": (_causal_conv1d.causal_conv1d_varlen_states,),
        "cpp_functions": (
            _causal_conv1d.causal_conv1d_fwd_function,
            _causal_conv1d.causal_conv1d_bwd_function,
            _causal_conv1d.causal_conv1d_update_function,
        ),
    },
}


def offer_missing(undo: ExitStack) -> None:
    for package in _PACKAGES:
        try:
            importlib.import_module(package)
        except Exception:  # One that was built for another PyTorch may raise anything.
            _offer(undo, package)


def _offer(undo: ExitStack, package: str) -> None:
    for inner, functions in _PACKAGES[package].items():
        name = f"{package}.{inner}" if inner else package
        module = ModuleType(name)
        module.__spec__ = ModuleSpec(name, None)  # Without one, `find_spec` raises.
        offered = {function.__name__: function for function in functions}
        vars(module).update(offered)
        sys.modules[name] = module
        undo.callback(sys.modules.pop, name, None)
        if inner:
            setattr(sys.modules[package], inner, module)
        _mend_failed_imports(undo, {name: module, **offered})


def _mend_failed_imports(undo: ExitStack, offered: dict[str, object]) -> None:
    """If mamba_ssm is loaded already, it holds None for each name that it could not import."""
    for name, module in list(sys.modules.items()):
        if not name.startswith("mamba_ssm.") or module is None:
            continue
        for missing in [key for key in offered if vars(module).get(key, ...) is None]:
            setattr(module, missing, offered[missing])
            undo.callback(setattr, module, missing, None)
