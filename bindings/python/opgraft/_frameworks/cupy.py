"""The adapter for CuPy."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import cupy
from numpy.typing import NDArray

from .._core.call import Attributes, Call, Fixed
from .._core.definition import Definition
from .._core.layout import SPELLINGS, Layout
from .._core.library import lib
from .._core.options import Options, current_options
from .._core.runner import CACHE_SIZE, Runner, cuda_runner
from .adapter import Adapter, one_device, one_device_with_outputs
from .numpy import Description, cached_layout_of, description_of, layout_of
from .writer import Writer

_Array: TypeAlias = Any


def _has_whole_strides(array: _Array) -> bool:
    """A record's field may not."""
    return not any(stride % array.itemsize for stride in array.strides)


def _addressable(array: _Array) -> _Array:
    return array if _has_whole_strides(array) else array.copy()


def _empty(description: Description) -> _Array:
    dtype, shape, strides = description
    return cupy.ndarray(shape, dtype, cupy.empty(shape, dtype).data, strides)


@functools.lru_cache(CACHE_SIZE)
def _prepare(
    op: Definition, fixed: Fixed, options: Options, gpu: int, *inputs: Description
) -> tuple[Runner, list[Description]]:
    layouts = list(map(layout_of, inputs, op.input_labels))
    runner = cuda_runner(Call(op, layouts, fixed, options), gpu)
    return runner, list(map(description_of, runner.outputs, op.tensor_labels[len(inputs) :]))


class _Writer(Writer[_Array]):
    """For the current device."""

    def locate(self, array: _Array, what: str) -> tuple[Layout, int] | None:
        if not _has_whole_strides(array):
            return None
        return cached_layout_of((array.dtype, array.shape, array.strides), what), array.data.ptr

    def copy(self, array: _Array) -> _Array:
        return array.copy(order="C")

    def assign(self, target: _Array, source: _Array) -> None:
        target[...] = source

    def share_memory(self, a: _Array, b: _Array) -> bool:
        return bool(cupy.shares_memory(a, b))

    def allocate(self, layout: Layout, gpu: int | None, what: str) -> tuple[_Array, int]:
        array = _empty(description_of(layout, what))
        return array, array.data.ptr

    def stream_and_threads(self, gpu: int | None) -> tuple[int, int]:
        return cupy.cuda.get_current_stream().ptr, 0


_WRITER = _Writer()


class _CuPy(Adapter[_Array]):
    default_real = lib.OG_F64

    def layout(self, array: _Array, what: str) -> Layout:
        array = _addressable(array)
        return layout_of((array.dtype, array.shape, array.strides), what)

    def run(
        self, op: Definition, inputs: Sequence[_Array], attributes: Attributes, options: Options
    ) -> Sequence[_Array]:
        gpu = one_device(op, [array.device.id for array in inputs], "GPU {}".format)
        fixed, reals = attributes
        with cupy.cuda.Device(gpu):
            inputs = [_addressable(array) for array in inputs]
            runner, described = _prepare(
                op, fixed, options, gpu, *[(x.dtype, x.shape, x.strides) for x in inputs]
            )
            outputs = list(map(_empty, described))
            # It may be freed while a kernel is queued: CuPy's pool keeps memory to its stream.
            workspace = cupy.empty(runner.workspace_size, cupy.uint8)
            runner.run(
                [array.data.ptr for array in (*inputs, *outputs)],
                reals,
                workspace.data.ptr,
                cupy.cuda.get_current_stream().ptr,
            )
        return outputs

    def into(
        self,
        op: Definition,
        outputs: Sequence[_Array | None],
        inputs: Sequence[_Array],
        attributes: Attributes,
    ) -> Sequence[_Array]:
        devices = [None if array is None else array.device.id for array in (*inputs, *outputs)]
        gpu = one_device_with_outputs(op, devices, "GPU {}".format)
        with cupy.cuda.Device(gpu):
            return _WRITER.write(op, outputs, inputs, attributes, current_options(), gpu)

    def needs_gradient(self, array: _Array) -> bool:
        return False

    def from_host(self, array: NDArray[Any], beside: Sequence[_Array]) -> _Array:
        with beside[0].device:
            return cupy.asarray(array)

    def to_host(self, array: _Array) -> NDArray[Any]:
        host: NDArray[Any] = array.get()
        return host

    def convert(self, array: _Array, dtype: int, shape: tuple[int, ...]) -> _Array:
        with array.device:
            return cupy.broadcast_to(array.astype(SPELLINGS[dtype], copy=False), shape)


ADAPTER = _CuPy()
