"""Every private name of PyTorch's that we use, each with what to do if a version lacks it."""

import functools
import importlib
import inspect
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import torch
from torch.autograd import forward_ad

_Group = TypeVar("_Group")


def _find(path: str, otherwise: Any = None) -> Any:
    module, _, name = path.rpartition(".")
    try:
        return getattr(importlib.import_module(module), name, otherwise)
    except ImportError:
        return otherwise


def _find_all(group: Callable[..., _Group], *paths: str) -> _Group | None:
    found = list(map(_find, paths))
    return None if any(each is None for each in found) else group(*found)


current_stream: Callable[[int], int] = _find(
    "torch._C._cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream
)
current_gpu: Callable[[], int] = _find("torch._C._cuda_getDevice", torch.cuda.current_device)
is_deterministic: Callable[[], bool] = _find(
    "torch._C._get_deterministic_algorithms", torch.are_deterministic_algorithms_enabled
)


def _uses_tf32_by_the_old_setting(_backend: str, _operation: str) -> str:
    return "tf32" if torch.backends.cuda.matmul.allow_tf32 else "ieee"


# The old setting's getter raises once a program has used the new one, which has come with 2.9.
matmul_precision: Callable[[], str] = functools.partial(
    _find("torch._C._get_fp32_precision_getter", _uses_tf32_by_the_old_setting), "cuda", "matmul"
)
# TorchScript is leaving PyTorch, public names and all.
is_jit_tracing: Callable[[], bool] = _find(
    "torch._C._is_tracing", _find("torch.jit.is_tracing", lambda: False)
)
will_execute: Callable[[object], bool] = _find("torch._C._will_engine_execute_node", lambda _: True)

# An attribute costs less to read than any function to call. A range with no profiler is harmless.
profiler: Any = (
    torch.autograd.profiler
    if _find("torch.autograd.profiler._is_profiler_enabled") is not None
    else types.SimpleNamespace(_is_profiler_enabled=True)
)
# The public one is itself a call of an operator.
profiler_range: Callable[[str], Any] = _find(
    "torch._C._profiler._RecordFunctionFast", torch.profiler.record_function
)


def version_of(tensor: torch.Tensor) -> int | None:
    """A number that each change in place raises. One from inference mode has none."""
    return None if tensor.is_inference() else getattr(tensor, "_version", None)


def checkpoint_beginnings() -> list[tuple[type, str]]:
    """For each kind of checkpoint, the method whose second argument it will call again."""
    methods = (("CheckpointFunction", "forward"), ("_CheckpointFrame", "__init__"))
    found = [(_find(f"torch.utils.checkpoint.{owner}"), name) for owner, name in methods]
    return [(owner, name) for owner, name in found if owner is not None]


Allocate: TypeAlias = Callable[[tuple[int, ...], tuple[int, ...], torch.dtype], torch.Tensor]

# Inductor's take half the time, as they skip the dispatcher. They use the current GPU.
_allocators = {
    kind: _find(f"torch._C._dynamo.guards._empty_strided_{kind}") for kind in ("cpu", "cuda")
}


def allocator(device: torch.device) -> Allocate:
    return _allocators[device.type] or public_allocator(device)


def public_allocator(device: torch.device) -> Allocate:
    return lambda shape, steps, dtype: torch.empty_strided(shape, steps, dtype=dtype, device=device)


Check: TypeAlias = Callable[..., bool]

_tensor_guards = _find("torch._C._dynamo.guards.TensorGuards")


def check_for(tensors: Sequence[Any]) -> Check:
    """Passes only tensors with the same layouts, devices, negation and `requires_grad` as these.

    It may fail for such tensors too. This is the guard of a compiled graph, and holds no tensor.
    It ends the process if it meets a tensor that has no sizes or strides, such as a nested one.
    """
    try:
        guards = _tensor_guards(*tensors, dynamic_dims_sizes=None, dynamic_dims_strides=None)
    except TypeError:  # One is no tensor, or this version has no such guards.
        return lambda *_: False
    check: Check = guards.check
    return check


# Whoever cannot tell takes the dispatcher's route, which is always right.
is_transformed: Callable[[], bool] = _find(
    "torch._C._are_functorch_transforms_active", lambda: True
)
dispatch_mode_count: Callable[[], int] = _find("torch._C._len_torch_dispatch_stack", lambda: 1)
is_zero_tensor: Callable[[torch.Tensor], bool] = getattr(
    torch.Tensor, "_is_zerotensor", lambda _: True
)


class _ProbedLevel:
    def __init__(self) -> None:
        self._probe = torch.empty(0, device="cpu")

    @property
    def _current_level(self) -> int:
        # Inside a dual level the primal is a view, and outside it is the tensor itself.
        return -1 if forward_ad.unpack_dual(self._probe).primal is self._probe else 0


# As for the profiler, an attribute is the cheapest. It is negative outside forward mode.
forward_mode: Any = (
    _ProbedLevel() if _find("torch.autograd.forward_ad._current_level") is None else forward_ad
)


def is_in_forward_mode() -> bool:
    return bool(forward_mode._current_level >= 0)


class SingleLevel(NamedTuple):
    """What it takes to be differentiated as PyTorch's own operators are, one level at a time."""

    function: Any
    allowed: Any
    below_autograd: Any
    keys_below_autograd: Any
    is_forward_mode_enabled: Any
    set_forward_mode: Any
    key: Any


single_level = _find_all(
    SingleLevel,
    "torch.autograd.function._SingleLevelFunction",
    "torch._functorch.utils.enable_single_level_autograd_function",
    "torch._C._AutoDispatchBelowAutograd",
    "torch._C._after_autograd_keyset",
    "torch._C._is_fwd_grad_enabled",
    "torch.autograd.forward_ad._set_fwd_grad_enabled",
    "torch._C.DispatchKey",
)


class DTensorEngine(NamedTuple):
    """What it takes to be sharded as they are. The public `register_sharding` allows neither a list
    of results nor a choice that depends on a string, as ours does on the op."""

    register: Any
    schema_info: Any
    strategies: Any
    strategy: Any
    spec: Any
    meta: Any
    cost: Any
    local_shape_and_offset: Any


def dtensor_engine() -> DTensorEngine | None:
    """It imports DTensor, which is slow."""
    package = "torch.distributed.tensor"
    dispatcher = getattr(_find(f"{package}.DTensor"), "_op_dispatcher", None)
    propagator = getattr(dispatcher, "sharding_propagator", None)
    register = getattr(propagator, "register_op_strategy", None)
    schema = _find(f"{package}._op_schema.OpSchema")
    if register is None or not hasattr(schema, "return_type_list_tensor_like"):
        return None
    engine = _find_all(
        functools.partial(DTensorEngine, register),
        f"{package}._op_schema.RuntimeSchemaInfo",
        f"{package}._op_schema.OpStrategy",
        f"{package}._op_schema.OpSpec",
        f"{package}._dtensor_spec.DTensorSpec",
        f"{package}._dtensor_spec.TensorMeta",
        f"{package}._collective_utils.redistribute_cost",
        f"{package}._utils.compute_local_shape_and_global_offset",
    )
    # An offset cannot be traced.
    parameters = inspect.signature(engine.local_shape_and_offset).parameters if engine else ()
    return engine if "skip_offset" in parameters else None


def example_of(value: Any) -> Any:
    """What a symbol stood for when it was traced, without a guard. None if that is not known."""
    return getattr(value.node, "hint", None) if isinstance(value, torch.SymInt) else value


_is_exporting: Callable[[], bool] = _find("torch.compiler.is_exporting", lambda: True)


def may_guard_on(value: Any) -> bool:
    """An exported program must serve a symbol's whole range, and data can give it any value."""
    return not isinstance(value, torch.SymInt) or not (_is_exporting() or example_of(value) is None)


class VmapLevel(NamedTuple):
    """What it takes to be batched as they are."""

    current: Any
    unwrap: Any
    wrap: Any
    excluding: Any
    keys: Any
    key: Any


vmap_level = _find_all(
    VmapLevel,
    "torch._C._functorch.current_level",
    "torch._C._functorch._unwrap_batched",
    "torch._C._functorch._add_batch_dim",
    "torch._C._ExcludeDispatchKeyGuard",
    "torch._C.DispatchKeySet",
    "torch._C.DispatchKey",
)
