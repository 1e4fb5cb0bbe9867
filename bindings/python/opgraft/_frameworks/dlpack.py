"""Runs an op on tensors that DLPack describes. It has no stream to queue work on, so it waits."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._core.call import Attributes, Call, Fixed
from .._core.definition import Definition
from .._core.layout import SPELLINGS, Layout, dtype_spelt
from .._core.library import ffi, lib, raise_for
from .._core.options import Options
from .._core.process import context, gpu_holding
from .._core.runner import CACHE_SIZE, runner_into
from .._errors import ArgumentError, UnsupportedError
from .adapter import one_device

# The kinds of device: the host and its pinned memory, and a GPU and its managed memory.
ON_HOST = (1, 3)
ON_GPU = (2, 13)

_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6
_READ_ONLY_OR_COPIED = 0b11

ffi.cdef("""
    typedef struct {
      uintptr_t data;
      int32_t device, device_index, rank;
      uint8_t kind, bits;
      uint16_t lanes;
      int64_t *shape, *strides;
      uint64_t byte_offset;
    } dl_tensor;
    typedef struct {
      uint32_t major, minor;
      void *manager, *deleter;
      uint64_t flags;
      dl_tensor tensor;
    } dl_versioned;
""")
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class View(NamedTuple):
    layout: Layout
    address: int
    gpu: int | None  # In the producer's numbering, which may not be the driver's.
    capsule: object  # It is only borrowed from, so it keeps the memory alive, and then lets it go.
    is_writable: bool = True  # Whether a write would change the producer's array.


def view_of(capsule: object, what: str) -> View:
    name = _name_of(capsule)
    pointer = _pointer_in(capsule, name)
    if name == b"dltensor":
        tensor, flags = ffi.cast("dl_tensor*", pointer), 0
    elif name == b"dltensor_versioned" and (held := ffi.cast("dl_versioned*", pointer)).major == 1:
        tensor, flags = held.tensor, held.flags
    else:
        raise ArgumentError(f"{what} is in a version of DLPack that opgraft does not know")
    if tensor.device not in ON_HOST + ON_GPU:
        raise ArgumentError(
            f"{what} must be on the CPU or a CUDA GPU, but is on DLPack's device {tensor.device}"
        )
    kind = _KINDS.get(tensor.kind, f"DLPack's type {tensor.kind} of ")
    spelling = "bool" if (tensor.kind, tensor.bits) == (_BOOL, 8) else f"{kind}{tensor.bits}"
    dtype = dtype_spelt(spelling if tensor.lanes == 1 else f"{spelling}x{tensor.lanes}", what)
    layout = Layout.dense(dtype, tuple(tensor.shape[axis] for axis in range(tensor.rank)))
    if tensor.strides:
        layout = layout._replace(strides=tuple(tensor.strides[0 : tensor.rank]))
    gpu = tensor.device_index if tensor.device in ON_GPU else None
    return View(
        layout, tensor.data + tensor.byte_offset, gpu, capsule, not flags & _READ_ONLY_OR_COPIED
    )


def _device_name(gpu: int | None) -> str:
    return "the CPU" if gpu is None else f"GPU {gpu}"


class Producer(NamedTuple):
    """What a run needs of a library. The text names the array in an error."""

    view: Callable[[Any, str], View]
    allocate: Callable[[Layout, str], tuple[Any, View]]
    """A new array of this type and shape beside the inputs, with any strides."""
    threads: int
    """Its setting for the CPU, or 0."""


@functools.lru_cache(CACHE_SIZE)
def _infer(op: Definition, fixed: Fixed, options: Options, *inputs: Layout) -> list[Layout]:
    return Call(op, inputs, fixed, options).infer()


def _allocate(producer: Producer, wanted: Layout, gpu: int | None, what: str) -> tuple[Any, View]:
    array, view = producer.allocate(wanted, what)
    if view.layout[:2] != wanted[:2]:
        made, asked = (
            f"{SPELLINGS[each.dtype]}{list(each.shape)}" for each in (view.layout, wanted)
        )
        raise UnsupportedError(f"{what} must be {asked}, but its library made {made}")
    if 0 not in wanted.shape:
        if view.gpu != gpu:
            raise ArgumentError(f"{what} was not made on the device of the inputs")
        if not view.is_writable:
            raise UnsupportedError(
                f"{what} cannot be written: its library's __dlpack__ gives a copy, or memory that "
                "is read-only; convert the inputs with CuPy's or PyTorch's from_dlpack"
            )
    return array, view


def _scratch(producer: Producer, size: int, gpu: int | None, what: str) -> View:
    """The view keeps the memory alive."""
    return _allocate(producer, Layout.dense(lib.OG_F32, (-(-size // 4),)), gpu, what)[1]


def run(
    op: Definition,
    inputs: Sequence[Any],
    attributes: Attributes,
    options: Options,
    producer: Producer,
) -> list[Any]:
    fixed, reals = attributes
    sources = list(map(producer.view, inputs, op.input_labels))
    device = one_device(op, [source.gpu for source in sources], _device_name)
    layouts = tuple(source.layout for source in sources)
    made = [
        _allocate(producer, layout, device, f"{op.name}: output {name}")
        for name, layout in zip(op.output_names, _infer(op, fixed, options, *layouts), strict=True)
    ]
    results = [view for _, view in made]
    scratch = f"{op.name}: the workspace"

    gpu = None
    if device is not None:
        # TensorFlow, for one, counts only the GPUs that it has been told to use.
        with_memory = (view for view in (*sources, *results) if 0 not in view.layout.shape)
        witness = next(with_memory, None) or _scratch(producer, 1, device, scratch)
        gpu = gpu_holding(witness.address)

    runner = runner_into(op, fixed, options, gpu, (), *layouts, *[view.layout for view in results])
    size = runner.workspace_size
    workspace = _scratch(producer, size, device, scratch) if size else None
    runner.run(
        [view.address for view in (*sources, *results)],
        reals,
        workspace.address if workspace else 0,
        0,
        producer.threads,
    )
    if gpu is not None:
        raise_for(lib.og_context_synchronize(context(lib.OG_DEVICE_CUDA, gpu)))
    return [array for array, _ in made]
