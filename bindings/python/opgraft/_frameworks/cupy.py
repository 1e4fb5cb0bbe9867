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
from .._core.options import Options
from .._core.runner import CACHE_SIZE, Runner, cuda_runner
from .adapter import Adapter, one_device
from .numpy import Description, description_of, layout_of

_Array: TypeAlias = Any


def _addressable(array: _Array) -> _Array:
    """`array`, or a copy if its strides are not whole elements, as a record's field may have."""
    return array.copy() if any(stride % array.itemsize for stride in array.strides) else array


@functools.lru_cache(CACHE_SIZE)
def _prepare(
    op: Definition, fixed: Fixed, options: Options, gpu: int, *inputs: Description
) -> tuple[Runner, list[Description]]:
    layouts = list(map(layout_of, inputs, op.input_labels))
    runner = cuda_runner(Call(op, layouts, fixed, options), gpu)
    return runner, [description_of(output) for output in runner.outputs]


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
            outputs = [
                cupy.ndarray(shape, dtype, cupy.empty(shape, dtype).data, strides)
                for dtype, shape, strides in described
            ]
            # It may be freed while a kernel is queued: CuPy's pool keeps memory to its stream.
            workspace = cupy.empty(runner.workspace_size, cupy.uint8)
            runner.run(
                [array.data.ptr for array in (*inputs, *outputs)],
                reals,
                workspace.data.ptr,
                cupy.cuda.get_current_stream().ptr,
            )
        return outputs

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
