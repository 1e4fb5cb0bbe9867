"""The adapter for NumPy."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core.call import Attributes, Call, Fixed
from .._core.definition import Definition
from .._core.layout import SPELLINGS, Layout, unknown_dtype
from .._core.library import lib
from .._core.options import Options, current_options
from .._core.process import data_loader_threads
from .._core.runner import CACHE_SIZE, Runner, host_runner
from .._errors import ArgumentError, UnsupportedError
from .adapter import Adapter
from .writer import Writer

_Array: TypeAlias = NDArray[Any]
Description: TypeAlias = tuple[np.dtype[Any], tuple[int, ...], tuple[int, ...]]

_TO_NUMPY = {dtype: np.dtype(name) for dtype, name in SPELLINGS.items() if dtype != lib.OG_BF16}
_FROM_NUMPY = {numpy: dtype for dtype, numpy in _TO_NUMPY.items()}


def _addressable(array: _Array) -> _Array:
    """`array`, or a copy if its elements are byte-swapped or not at multiples of their size."""
    if array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="K")


def layout_of(description: Description, what: str) -> Layout:
    dtype, shape, strides = description
    if dtype not in _FROM_NUMPY:
        raise unknown_dtype(dtype, what)
    return Layout(_FROM_NUMPY[dtype], shape, tuple(stride // dtype.itemsize for stride in strides))


cached_layout_of = functools.lru_cache(CACHE_SIZE)(layout_of)


def description_of(layout: Layout, what: str) -> Description:
    if layout.dtype not in _TO_NUMPY:
        raise UnsupportedError(f"{what} is bf16, which NumPy and CuPy lack; use PyTorch or JAX")
    dtype = _TO_NUMPY[layout.dtype]
    return dtype, layout.shape, tuple(stride * dtype.itemsize for stride in layout.strides)


@functools.lru_cache(CACHE_SIZE)
def _prepare(
    op: Definition, fixed: Fixed, options: Options, *inputs: Description
) -> tuple[Runner, list[Description]]:
    layouts = list(map(layout_of, inputs, op.input_labels))
    runner = host_runner(Call(op, layouts, fixed, options))
    return runner, list(map(description_of, runner.outputs, op.tensor_labels[len(inputs) :]))


class _Writer(Writer[_Array]):
    def locate(self, array: _Array, what: str) -> tuple[Layout, int] | None:
        if not (array.flags.aligned and array.dtype.isnative):
            return None
        return cached_layout_of((array.dtype, array.shape, array.strides), what), array.ctypes.data

    def copy(self, array: _Array) -> _Array:
        return array.astype(array.dtype.newbyteorder("="), order="C")

    def assign(self, target: _Array, source: _Array) -> None:
        target[...] = source

    def share_memory(self, a: _Array, b: _Array) -> bool:
        return np.shares_memory(a, b)

    def allocate(self, layout: Layout, gpu: int | None, what: str) -> tuple[_Array, int]:
        dtype, shape, strides = description_of(layout, what)
        array: _Array = np.ndarray(shape, dtype, strides=strides)
        return array, array.ctypes.data

    def stream_and_threads(self, gpu: int | None) -> tuple[int, int]:
        return 0, data_loader_threads()


_WRITER = _Writer()


class _NumPy(Adapter[_Array]):
    default_real = lib.OG_F64

    def check_class(self, array: _Array, what: str) -> None:
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise ArgumentError(f"{what} is a masked array; pass its .filled(value) instead")

    def layout(self, array: _Array, what: str) -> Layout:
        array = _addressable(array)
        return layout_of((array.dtype, array.shape, array.strides), what)

    def run(
        self, op: Definition, inputs: Sequence[_Array], attributes: Attributes, options: Options
    ) -> Sequence[_Array]:
        fixed, reals = attributes
        inputs = [_addressable(array) for array in inputs]
        runner, described = _prepare(
            op, fixed, options, *[(array.dtype, array.shape, array.strides) for array in inputs]
        )
        outputs: list[_Array] = [
            np.ndarray(shape, dtype, strides=strides) for dtype, shape, strides in described
        ]
        # NumPy allocates with malloc, whose alignment is enough.
        workspace = np.empty(runner.workspace_size, np.uint8)
        runner.run(
            [array.ctypes.data for array in (*inputs, *outputs)],
            reals,
            workspace.ctypes.data if runner.workspace_size else 0,
            0,
            data_loader_threads(),
        )
        return outputs

    def into(
        self,
        op: Definition,
        outputs: Sequence[_Array | None],
        inputs: Sequence[_Array],
        attributes: Attributes,
    ) -> Sequence[_Array]:
        for at, output in enumerate(outputs):
            if output is not None and not output.flags.writeable:
                raise ArgumentError(f"{op.output_label(at)} is read-only")
        return _WRITER.write(op, outputs, inputs, attributes, current_options(), None)

    def needs_gradient(self, array: _Array) -> bool:
        return False

    def snapshot(self, array: _Array) -> _Array:
        return array.copy(order="K")

    def from_host(self, array: _Array, beside: Sequence[_Array]) -> _Array:
        return array

    def to_host(self, array: _Array) -> _Array:
        return np.asarray(array)

    def convert(self, array: _Array, dtype: int, shape: tuple[int, ...]) -> _Array:
        return np.broadcast_to(np.asarray(array, _TO_NUMPY[dtype]), shape)


ADAPTER = _NumPy()
