"""Who, besides autograd, sees a call.

A graph that leaves the process (TorchScript, `torch.fx`, `torch.export`, ONNX) must hold the
original, and a tensor subclass or a mode expects to see it. Only `torch.compile`, whose graphs run
here, may be given our operator.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.overrides import has_torch_function

from .._frameworks.torch.private import dispatch_mode_count, is_jit_tracing


def _find(path: str, otherwise: Any = None) -> Any:
    """Something of PyTorch's that a version may lack."""
    found: Any = torch
    for name in path.split("."):
        found = getattr(found, name, None)
    return otherwise if found is None else found


def _is_dynamo_exporting() -> bool:
    translator = getattr(_find("_dynamo.symbolic_convert.tls"), "current_tx", None)
    return bool(getattr(translator, "export", False))


_is_exporting: Callable[[], bool] = _find("compiler.is_exporting", _is_dynamo_exporting)
_unwrap: Callable[[Tensor], Tensor] = _find("func.debug_unwrap", lambda tensor: tensor)

# Without one of these private names, more calls go to the originals.
_compile_context: Callable[[], object] = _find("_guards.CompileContext.try_get", lambda: None)
_tracing_context: Callable[[], object] = _find("_guards.TracingContext.try_get", lambda: None)
_function_modes: Callable[[], list[object]] = _find(
    "overrides._get_current_function_mode_stack", lambda: [None]
)
_PLAIN = (Tensor, torch.nn.Parameter)
_COMPILERS_TENSORS = (
    _find("_subclasses.FakeTensor"),
    _find("_subclasses.functional_tensor.FunctionalTensor"),
)

_CACHE_TAG = "+opgraft"


class _State(ModuleType):
    """Dynamo evaluates a module's attribute, where it may fold `is_exporting()` into True."""

    @property
    def is_exporting(self) -> bool:
        return _is_exporting()


_state = _State("opgraft.tracing")


def is_compiling() -> bool:
    """Whether Dynamo reads this code, or runs it on fake tensors for a node of its graph."""
    return is_dynamo_compiling() or _compile_context() is not None


def are_unobserved(tensors: Sequence[Any]) -> bool:
    """Whether these are plain tensors, and nothing could tell our operator from the original."""
    if is_dynamo_compiling():
        return not _state.is_exporting and _are_of(_PLAIN, tensors)
    if _compile_context() is not None:
        # A subclass has become a fake tensor by now, but will be back when the graph runs.
        sources = getattr(_tracing_context(), "tensor_to_context", [None])
        return (
            not _is_exporting()
            and _are_caches_tagged()
            and _are_of(_PLAIN + _COMPILERS_TENSORS, [*tensors, *sources])
        )
    return (
        _are_of(_PLAIN, tensors)
        and not (is_jit_tracing() or dispatch_mode_count())
        and (not has_torch_function(tensors) or all(map(_is_default_device, _function_modes())))
    )


def _are_of(kinds: tuple[type, ...], tensors: Sequence[Any]) -> bool:
    return all(type(tensor) in kinds for tensor in tensors)


def _is_default_device(mode: object) -> bool:
    """`torch.set_default_device` is a mode, which cares only for functions that make tensors."""
    return type(mode) is _find("utils._device.DeviceContext")


def host_values(tensor: Tensor) -> Tensor | None:
    """The tensor's values, if reading them neither waits for a GPU nor disturbs a trace."""
    if is_compiling() or not tensor.is_cpu or not are_unobserved((tensor,)):
        return None
    return _unwrap(tensor).detach()


def tag_compile_caches(undo: ExitStack) -> None:
    """Keeps what `torch.compile` stores on disk under `patch` from processes without it.

    Dynamo does not look inside PyTorch's own functions, so a graph that calls `grid_sample` would
    have the same key with our operator behind it as without.
    """
    config = _cache_config()
    if config is not None:
        undo.callback(setattr, config, "cache_key_tag", config.cache_key_tag)
        config.cache_key_tag += _CACHE_TAG


def _are_caches_tagged() -> bool:
    """The tag may hold only for the thread that set it."""
    config = _cache_config()
    return config is None or _CACHE_TAG in config.cache_key_tag


def _cache_config() -> Any:
    """None in the versions of PyTorch that key their caches on the operators alone."""
    try:
        from torch.compiler import config
    except ImportError:
        return None
    return config if hasattr(config, "cache_key_tag") else None
