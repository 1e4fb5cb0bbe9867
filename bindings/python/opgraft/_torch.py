"""The adapter for PyTorch, in eager mode."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from ._adapter import Adapter
from ._call import Attributes, Call, Fixed
from ._definition import Definition
from ._errors import ArgumentError, UnsupportedError, type_name
from ._layout import SPELLINGS, Layout
from ._library import lib
from ._options import Options, current_options
from ._runner import CACHE_SIZE, cuda_runner, host_runner

_Description: TypeAlias = tuple[torch.dtype, tuple[int, ...], tuple[int, ...], torch.device]
_Allocate: TypeAlias = Callable[[tuple[int, ...], tuple[int, ...], torch.dtype], Tensor]
_Method: TypeAlias = Callable[..., Sequence[Tensor]]

_TO_TORCH: dict[int, torch.dtype] = {
    dtype: getattr(torch, name) for dtype, name in SPELLINGS.items() if hasattr(torch, name)
}
_FROM_TORCH = {theirs: ours for ours, theirs in _TO_TORCH.items()}


# ---- PyTorch's private names, each with what to do if a version lacks it -------------------------


def _private(name: str, otherwise: Callable[..., Any]) -> Callable[..., Any]:
    return getattr(torch._C, name, otherwise)


_is_deterministic = _private(
    "_get_deterministic_algorithms", torch.are_deterministic_algorithms_enabled
)
_current_stream = _private(
    "_cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream
)
_current_gpu = _private("_cuda_getDevice", torch.cuda.current_device)
_is_jit_tracing = _private("_is_tracing", torch.jit.is_tracing)  # type: ignore[attr-defined]
_is_transformed = _private("_are_functorch_transforms_active", lambda: False)
_dispatch_mode_count = _private("_len_torch_dispatch_stack", lambda: 0)
_dispatch_mode = _private("_get_dispatch_stack_at", lambda index: None)
_will_execute = _private("_will_engine_execute_node", lambda node: True)


def _allocator(device: torch.device) -> _Allocate:
    """Inductor's takes half the time, as it skips the dispatcher. It uses the current GPU."""
    guards = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
    return getattr(guards, f"_empty_strided_{device.type}", _public_allocator(device))


def _public_allocator(device: torch.device) -> _Allocate:
    return lambda shape, steps, dtype: torch.empty_strided(shape, steps, dtype=dtype, device=device)


# ---- Running -------------------------------------------------------------------------------------


class _Unread:
    """Stands for a tensor of which an op needs only the layout, so that its memory can go."""

    requires_grad = False

    def __init__(self, description: _Description) -> None:
        self.dtype, self.shape, self._strides, self.device = description

    def stride(self) -> tuple[int, ...]:
        return self._strides

    def is_neg(self) -> bool:
        return False

    def data_ptr(self) -> int:
        return 0


class _Tape(NamedTuple):
    """What a backward pass needs of one op, given which of its inputs need a gradient."""

    wrt: tuple[str, ...]
    # Positions among the op's inputs followed by its outputs.
    taken: tuple[int, ...]  # Those that the vjp takes before the cotangents.
    saved: tuple[int, ...]  # Those of them that it reads.
    discrete: tuple[int, ...]


@functools.lru_cache(CACHE_SIZE)
def _tape(op: Definition, wrt: tuple[str, ...]) -> _Tape:
    count = len(op.inputs)
    discrete = tuple(op.discrete_outputs(range(count, count + len(op.output_names))))
    taken = (*range(count), *discrete)
    saved = [at for at, each in zip(taken, op.vjp(wrt).inputs, strict=False) if each.is_read]
    return _Tape(wrt, taken, tuple(saved), discrete)


def _layout(description: _Description, what: str) -> Layout:
    dtype, shape, strides, _ = description
    if dtype not in _FROM_TORCH:
        raise ArgumentError(
            f"{what} must hold bools, ints or reals of 16 to 64 bits, but got {dtype}"
        )
    return Layout(_FROM_TORCH[dtype], tuple(shape), strides)


@functools.lru_cache(CACHE_SIZE)
class _Prepared:
    """All that calls with the same descriptions have in common, so that each does little.

    `facts` has five items for each input: its description, and whether to record its gradient.
    """

    def __init__(
        self, op: Definition, fixed: Fixed, options: Options, deterministic: bool, *facts: Any
    ) -> None:
        self.op, self.options = op, options
        self.inputs = [facts[at : at + 4] for at in range(0, len(facts), 5)]
        self.device = device = _common_device(op, facts[3::5])
        layouts = list(map(_layout, self.inputs, map(op.label, op.input_names)))
        call = Call(
            op, layouts, fixed, options._replace(deterministic=True) if deterministic else options
        )
        self.gpu = device.index if device.type == "cuda" else None
        self.allocate = _allocator(device)
        self.runner = host_runner(call) if self.gpu is None else cuda_runner(call, self.gpu)
        self.outputs = [
            (_TO_TORCH[dtype], shape, steps, device) for dtype, shape, steps in self.runner.outputs
        ]
        wrt = tuple(itertools.compress(op.input_names, facts[4::5]))
        self.tape = _tape(op, wrt) if wrt and True in op.output_is_real else None


def _common_device(op: Definition, devices: Sequence[torch.device]) -> torch.device:
    for name, device in zip(op.input_names, devices, strict=True):
        if device.type not in ("cpu", "cuda"):
            raise ArgumentError(f"{op.label(name)} must be on cpu or cuda, but is on {device}")
        if device != devices[0]:
            raise ArgumentError(
                f"{op.label(name)} is on {device}, but {op.input_names[0]} is on {devices[0]}; "
                "the tensors of a call must be on one device"
            )
    return devices[0]


def _call(
    op: Definition, inputs: Sequence[Any], attributes: Attributes, options: Options | None = None
) -> Sequence[Tensor]:
    # One function with plain loops, since every call pays for it, and a comprehension is a call.
    if is_dynamo_compiling():
        # Break the graph: torch.compile cannot follow a tensor through its address.
        disable: Callable[[_Method], _Method] = torch.compiler.disable
        return disable(_call)(op, inputs, attributes, options)
    _refuse_transformations(op, inputs)

    fixed, reals = attributes
    key: list[Any] = [op, fixed, options or current_options(), _is_deterministic()]
    recording = torch.is_grad_enabled()
    sources, copies = [], []
    try:
        for given in inputs:
            tensor = given
            if tensor.is_neg():
                tensor = tensor.resolve_neg()
                copies.append(tensor)
            needs_gradient = recording and tensor.requires_grad
            key += tensor.dtype, tensor.shape, tensor.stride(), tensor.device, needs_gradient
            sources.append(tensor.data_ptr())
    except RuntimeError as error:
        raise _not_strided(op.label(op.input_names[len(sources)])) from error

    prepared = _Prepared(*key)
    runner, gpu, allocate = prepared.runner, prepared.gpu, prepared.allocate
    if gpu is not None and gpu != _current_gpu():
        allocate = _public_allocator(prepared.device)
    outputs, results = [], []
    for dtype, shape, strides, _ in prepared.outputs:
        output = allocate(shape, strides, dtype)
        outputs.append(output)
        results.append(output.data_ptr())
    # The workspace and the copies may be freed while a kernel is still queued: PyTorch gives their
    # memory only to later work on the same stream.
    scratch = 0
    if runner.workspace_size:
        workspace = allocate((runner.workspace_size,), (1,), torch.uint8)
        scratch = workspace.data_ptr()
    runner.run(sources, results, reals, scratch, 0 if gpu is None else _current_stream(gpu))
    if prepared.tape is None:
        return outputs
    return _record((prepared, attributes, outputs), *inputs)


def _not_strided(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"{what} must be a strided tensor with memory, not a sparse, nested or batched one"
    )


def _refuse_transformations(op: Definition, inputs: Sequence[Any]) -> None:
    """Each of these would miss the kernel, and give a wrong answer without a word."""
    if _is_transformed():
        feature = "torch.func"
    elif _is_jit_tracing():
        feature = "torch.jit.trace"
    elif _dispatch_mode_count() and _is_fx_tracing():
        feature = "tracing with make_fx or fake tensors"
    elif getattr(forward_ad, "_current_level", 0) >= 0 and any(map(_has_tangent, inputs)):
        feature = "forward-mode AD"
    else:
        return
    raise UnsupportedError(
        f"{op.name}: opgraft does not support {feature}; "
        "torch.autograd works to any order, and op.vjp() and op.jvp() are ops"
    )


def _is_fx_tracing() -> bool:
    # Other modes, such as a profiler's, only watch.
    modes = map(_dispatch_mode, range(_dispatch_mode_count()))
    return any(getattr(mode, "is_infra_mode", lambda: True)() for mode in modes)


def _has_tangent(tensor: object) -> bool:
    unpack: Callable[[Tensor], forward_ad.UnpackedDualTensor] = forward_ad.unpack_dual
    return isinstance(tensor, Tensor) and unpack(tensor).tangent is not None


# ---- Autograd ------------------------------------------------------------------------------------


def _is_asked_for(node: object) -> bool:
    """Whether this backward pass uses a gradient: `torch.autograd.grad` may want only some."""
    try:
        return bool(_will_execute(node))
    except RuntimeError:  # As it does for a leaf that is asked for.
        return True


def _cotangent(op: Definition, given: Tensor | None, output: _Description) -> Tensor:
    if given is not None:
        ADAPTER.check_class(given, f"{op.name}: a cotangent")
    # The zeros that some of PyTorch's own derivatives give have no memory.
    if given is None or getattr(given, "_is_zerotensor", bool)():
        dtype, shape, _, device = output
        return torch.zeros((), dtype=dtype, device=device).expand(shape)
    return given


class _Function(torch.autograd.Function):
    """Its backward pass calls another op, so it can be differentiated again."""

    @staticmethod
    def forward(
        ctx: Any, call: tuple[Any, Attributes, list[Tensor]], *inputs: Any
    ) -> tuple[Tensor, ...]:
        """Only records: the outputs have been computed."""
        prepared, attributes, outputs = call
        tape = prepared.tape
        tensor_at = (*inputs, *outputs).__getitem__
        ctx.save_for_backward(*map(tensor_at, tape.saved))
        if tape.discrete:
            ctx.mark_non_differentiable(*map(tensor_at, tape.discrete))
        ctx.set_materialize_grads(False)
        ctx.record = prepared, attributes
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        prepared, attributes = ctx.record
        op, tape = prepared.op, prepared.tape
        wrt = tape.wrt
        if len(wrt) > 1:
            nodes = [node for node, _ in ctx.next_functions if node is not None]
            wrt = tuple(name for name, node in zip(wrt, nodes, strict=True) if _is_asked_for(node))
        gradients = {}
        if wrt and any(cotangent is not None for cotangent in cotangents):
            saved = dict(zip(tape.saved, ctx.saved_tensors, strict=True))
            described = (*prepared.inputs, *prepared.outputs)
            arguments: list[Any] = [
                saved[at] if at in saved else _Unread(described[at]) for at in tape.taken
            ]
            for pair in op.real_outputs(list(zip(cotangents, prepared.outputs, strict=True))):
                arguments.append(_cotangent(op, *pair))
            results = _call(op.vjp(wrt), arguments, attributes, prepared.options)
            gradients = dict(zip(wrt, results, strict=True))
        return None, *map(gradients.get, op.input_names)


# Function.apply adds only what torch.func needs, which takes as long as a launch.
_record: _Method = super(torch.autograd.Function, _Function).apply


# ---- The adapter ---------------------------------------------------------------------------------


class _Torch(Adapter[Tensor]):
    default_real = lib.OG_F32

    def check_class(self, array: Tensor, what: str) -> None:
        if type(array) not in (Tensor, torch.nn.Parameter):
            raise UnsupportedError(
                f"{what} must be a plain Tensor or Parameter, but got a {type_name(array)}; "
                "opgraft does not support tensor subclasses, fake tensors or torch.export"
            )

    def layout(self, array: Tensor, what: str) -> Layout:
        if array.is_nested or array.layout != torch.strided:
            raise _not_strided(what)
        return _layout((array.dtype, array.shape, array.stride(), array.device), what)

    def run(
        self, op: Definition, inputs: Sequence[Tensor], attributes: Attributes, options: Options
    ) -> Sequence[Tensor]:
        with torch.no_grad():
            return _call(op, inputs, attributes, options)

    call = staticmethod(_call)

    def needs_gradient(self, array: Tensor) -> bool:
        return array.requires_grad or _has_tangent(array)

    def from_host(self, array: NDArray[Any], beside: Sequence[Tensor]) -> Tensor:
        device = beside[0].device
        tensor = torch.from_numpy(array)
        if array.ndim == 0 and device.type != "cpu":
            # Unlike a copy, this does not wait for the stream, and a CUDA graph can capture it.
            return torch.full((), array.item(), dtype=tensor.dtype, device=device)
        return tensor.to(device)

    def to_host(self, array: Tensor) -> NDArray[Any]:
        return (array.float() if array.dtype == torch.bfloat16 else array).numpy(force=True)

    def convert(self, array: Tensor, dtype: int, shape: tuple[int, ...]) -> Tensor:
        return array.to(_TO_TORCH[dtype]).expand(shape)


ADAPTER = _Torch()
