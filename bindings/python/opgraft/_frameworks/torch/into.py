"""`into`, round the dispatcher or as the operator `opgraft::into`, which says what it changes."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.autograd.graph import increment_version

from ..._core.call import Attributes
from ..._core.definition import Definition
from ..._core.layout import Layout
from ..._core.options import Options, current_options
from ..._core.runner import CACHE_SIZE
from ..._errors import ArgumentError, UnsupportedError
from ..adapter import one_device_with_outputs
from ..writer import Writer
from . import dtensors, eager, launch, private, registered
from .descriptions import TO_TORCH, layout_of, not_strided
from .encoding import SCHEMA, decode, encode
from .registered import KEEP_STRIDES, LIBRARY

LIBRARY.define(
    f"into(Tensor(a!)[] outputs, {SCHEMA[1:]} -> ()",
    tags=(KEEP_STRIDES, torch.Tag.pt2_compliant_tag),
)
OPERATOR = torch.ops.opgraft.into.default

_layout_of = functools.lru_cache(CACHE_SIZE)(layout_of)


class _Writer(Writer[Tensor]):
    def locate(self, array: Tensor, what: str) -> tuple[Layout, int] | None:
        try:
            strides, address = array.stride(), array.data_ptr()
        except RuntimeError as error:
            raise not_strided(what) from error
        launch.check_storage(array, what)
        layout = _layout_of((array.dtype, array.shape, strides, array.device), what)
        return None if array.is_neg() else (layout, address)

    def copy(self, array: Tensor) -> Tensor:
        return array.clone(memory_format=torch.contiguous_format)

    def assign(self, target: Tensor, source: Tensor) -> None:
        target.copy_(source)

    def share_memory(self, a: Tensor, b: Tensor) -> bool:
        return a.numel() > 0 and a.data_ptr() == b.data_ptr()

    def allocate(self, layout: Layout, gpu: int | None, what: str) -> tuple[Tensor, int]:
        dtype, shape, strides = layout
        device = "cpu" if gpu is None else gpu
        tensor = torch.empty_strided(shape, strides, dtype=TO_TORCH[dtype], device=device)
        return tensor, tensor.data_ptr()

    def stream_and_threads(self, gpu: int | None) -> tuple[int, int]:
        return (0, torch.get_num_threads()) if gpu is None else (private.current_stream(gpu), 0)


_WRITER = _Writer()


def _refuse_gradients(op: Definition, tensors: Sequence[Tensor | None]) -> None:
    in_reverse, forward = torch.is_grad_enabled(), private.is_in_forward_mode()
    for tensor, what in zip(tensors, op.tensor_labels, strict=True):
        if tensor is not None and (
            (in_reverse and tensor.requires_grad)
            or (forward and forward_ad.unpack_dual(tensor).tangent is not None)
        ):
            raise ArgumentError(
                f"{what} needs a gradient, and into records none; call the op itself, or use "
                "torch.no_grad() or detach()"
            )


@functools.lru_cache(CACHE_SIZE)
def _gpu_of(op: Definition, *devices: torch.device | None) -> int | None:
    """Takes the device of each input and output. Gives None for the CPU."""
    device = one_device_with_outputs(op, devices)
    if device.type not in ("cpu", "cuda"):
        raise ArgumentError(f"{op.name}: its tensors must be on cpu or cuda, but are on {device}")
    return device.index if device.type == "cuda" else None


def _write(
    op: Definition,
    outputs: Sequence[Tensor | None],
    inputs: Sequence[Tensor],
    attributes: Attributes,
    options: Options,
) -> list[Tensor]:
    gpu = _gpu_of(op, *[None if x is None else x.device for x in (*inputs, *outputs)])
    is_fast = private.matmul_precision() == "tf32"
    options = options.with_framework_settings(private.is_deterministic(), is_fast)
    # Before the run, since one that ends in a range error has changed them too.
    for output in outputs:
        if output is not None:
            increment_version(output)
    if not private.profiler._is_profiler_enabled:
        return _WRITER.write(op, outputs, inputs, attributes, options, gpu)
    with private.profiler_range(op.name):
        return _WRITER.write(op, outputs, inputs, attributes, options, gpu)


def call(
    op: Definition,
    outputs: Sequence[Tensor | None],
    inputs: Sequence[Tensor],
    attributes: Attributes,
) -> list[Tensor]:
    _refuse_gradients(op, [*inputs, *outputs])
    tensors = [*inputs, *[y for y in outputs if y is not None]]
    if not (eager.is_watched(tensors) or tensors[0].is_meta):
        return _write(op, outputs, inputs, attributes, current_options())

    mesh = dtensors.mesh_among(tensors)
    if mesh is not None and not dtensors.sharding().fits(op, outputs, inputs, attributes[0], mesh):
        results = zip(outputs, registered.call(op, inputs, attributes), strict=True)
        return [result if y is None else y.copy_(result) for y, result in results]

    if not inputs:
        raise UnsupportedError(f"{op.name}: it has no input, so PyTorch cannot trace into")
    # An operator that changes its arguments cannot also return a list, so this allocates.
    arguments = encode(registered.invocation_of(op, inputs, attributes))
    arrays: list[Any] = list(outputs)
    if len(tensors) < len(op.tensor_labels):
        described = zip(outputs, registered.describe_outputs(inputs, *arguments), strict=True)
        arrays = [registered.empty(wanted) if y is None else y for y, wanted in described]
    OPERATOR(arrays, list(inputs), *arguments)
    return arrays


def _run(outputs: Sequence[Tensor], inputs: Sequence[Tensor], *arguments: Any) -> None:
    op, attributes, options, _ = decode(*arguments)
    _refuse_gradients(op, [*inputs, *outputs])  # An exported program starts here.
    _write(op, outputs, inputs, attributes, options or current_options())


def _run_without_data(outputs: Sequence[Tensor], inputs: Sequence[Tensor], *arguments: Any) -> None:
    op = decode(*arguments).op
    described = registered.describe_outputs(inputs, *arguments)
    one_device_with_outputs(op, [x.device for x in (*inputs, *outputs)])
    for at, (output, (_, shape, *_)) in enumerate(zip(outputs, described, strict=True)):
        # Comparing symbols would add guards, and the run checks them anyway.
        if all(isinstance(size, int) for size in (*shape, *output.shape)) and output.shape != shape:
            raise ArgumentError(
                f"{op.output_label(at)} must have shape {list(shape)}, but got {list(output.shape)}"
            )


def _refuse_vmap(_outputs: object, _inputs: object, *arguments: Any) -> None:
    name = decode(*arguments).op.name
    raise UnsupportedError(f"{name}: into does not work under vmap; call the op itself")


LIBRARY.impl("into", _run, "CompositeExplicitAutograd")
LIBRARY.impl("into", _refuse_vmap, "FuncTorchBatched")
torch.library.register_fake(OPERATOR, _run_without_data, lib=LIBRARY)
dtensors.sharding()  # Now that both operators exist, since a loaded program calls them directly.
