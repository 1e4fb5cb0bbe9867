"""Runs an op on tensors that DLPack describes. It has no stream to queue work on, so it waits."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cffi

from ._adapter import one_device
from ._call import Attributes, Call, Fixed
from ._definition import Definition
from ._errors import ArgumentError
from ._layout import Layout, dtype_spelt
from ._library import lib, raise_for
from ._options import Options
from ._process import context
from ._runner import CACHE_SIZE, Runner, cuda_runner, host_runner

# The kinds of device: the host and its pinned memory, and a GPU and its managed memory.
ON_HOST = (1, 3)
ON_GPU = (2, 13)

_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6

_ffi: Any = cffi.FFI()
_ffi.cdef("""
    typedef struct {
      uintptr_t data;
      int32_t device, device_index, rank;
      uint8_t kind, bits;
      uint16_t lanes;
      int64_t *shape, *strides;
      uint64_t byte_offset;
    } tensor;
    typedef struct {
      uint32_t major, minor;
      void *manager, *deleter;
      uint64_t flags;
      tensor tensor;
    } versioned;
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
    gpu: int | None
    capsule: object  # It is only borrowed from, so it keeps the memory alive, and then lets it go.


def view_of(capsule: object, what: str) -> View:
    name = _name_of(capsule)
    pointer = _pointer_in(capsule, name)
    if name == b"dltensor":
        tensor = _ffi.cast("tensor*", pointer)
    elif name == b"dltensor_versioned" and _ffi.cast("versioned*", pointer).major == 1:
        tensor = _ffi.cast("versioned*", pointer).tensor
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
    return View(layout, tensor.data + tensor.byte_offset, gpu, capsule)


def _device_name(gpu: int | None) -> str:
    return "the CPU" if gpu is None else f"GPU {gpu}"


@functools.lru_cache(CACHE_SIZE)
def _prepare(
    op: Definition, fixed: Fixed, options: Options, gpu: int | None, *inputs: Layout
) -> Runner:
    inferred = Call(op, inputs, fixed, options).infer()
    call = Call(op, inputs, fixed, options, [Layout.dense(*each[:2]) for each in inferred])
    return host_runner(call) if gpu is None else cuda_runner(call, gpu)


def run(
    op: Definition,
    inputs: Sequence[Any],
    attributes: Attributes,
    options: Options,
    view: Callable[[Any, str], View],
    allocate: Callable[[Layout], Any],
) -> list[Any]:
    """`allocate` gives a new row-major array beside the inputs."""
    sources = list(map(view, inputs, map(op.label, op.input_names)))
    gpu = one_device(op, [source.gpu for source in sources], _device_name)
    fixed, reals = attributes
    runner = _prepare(op, fixed, options, gpu, *(source.layout for source in sources))
    words = -(-runner.workspace_size // 4)
    made = [allocate(layout) for layout in (*runner.outputs, Layout.dense(lib.OG_F32, (words,)))]
    *results, workspace = views = [view(array, f"{op.name}: an output") for array in made]
    if any(each.gpu != gpu for each in views if 0 not in each.layout.shape):
        raise ArgumentError(f"{op.name}: the outputs were not made on the device of the inputs")
    runner.run(
        [source.address for source in sources],
        [result.address for result in results],
        reals,
        workspace.address if words else 0,
        0,
    )
    if gpu is not None:
        raise_for(lib.og_context_synchronize(context(lib.OG_DEVICE_CUDA, gpu)))
    return made[:-1]
