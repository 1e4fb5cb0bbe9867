"""The adapter for TensorFlow. Its C API gives no stream, so a call goes by DLPack, and waits."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from . import _dlpack
from ._adapter import Adapter
from ._call import Attributes, Call
from ._definition import Definition
from ._errors import ArgumentError, UnsupportedError, type_name
from ._layout import SPELLINGS, Layout, dtype_spelt
from ._library import lib
from ._options import Options, current_options
from ._shapes import output_dtypes, output_shapes

_Tensor: TypeAlias = Any


def _view(tensor: _Tensor, what: str) -> _dlpack.View:
    return _dlpack.view_of(tf.experimental.dlpack.to_dlpack(tensor), what)


def _allocate(layout: Layout) -> _Tensor:
    # Not tf.zeros, which may give a constant that others share.
    return tf.fill(layout.shape, tf.zeros((), SPELLINGS[layout.dtype]))


def _run_eagerly(
    op: Definition, inputs: Sequence[_Tensor], attributes: Attributes, options: Options
) -> list[_Tensor]:
    # As TensorFlow's own ops do, this brings its inputs to one device.
    gpus = [each.device for each in inputs if "GPU" in each.device]
    with tf.device((gpus or [inputs[0].device])[0]):
        if gpus:  # It keeps 32-bit ints on the host, whatever their device.
            inputs = [
                tf.cast(x, tf.int64) if x.dtype == tf.int32 else tf.identity(x) for x in inputs
            ]
        return _dlpack.run(op, inputs, attributes, options, _view, _allocate)


def _run(
    op: Definition, inputs: Sequence[_Tensor], attributes: Attributes, options: Options
) -> list[_Tensor]:
    layouts = list(map(ADAPTER.layout, inputs, map(op.label, op.input_names)))
    if tf.executing_eagerly():
        return _run_eagerly(op, inputs, attributes, options)

    shapes = [tuple(each.shape) for each in inputs]
    if not any(None in shape for shape in shapes):
        Call(op, layouts, attributes[0], options).infer()  # Refuses now what a run would.
    given = [layout.dtype for layout in layouts]
    dtypes = output_dtypes(op, given)
    outputs: list[_Tensor] = tf.py_function(
        lambda *eager: _run_eagerly(op, eager, attributes, options),
        inputs,
        [tf.as_dtype(SPELLINGS[dtype]) for dtype in dtypes],
    )
    for output, shape in zip(outputs, output_shapes(op, shapes, given, attributes[0]), strict=True):
        output.set_shape(shape)
    return outputs


def _call(
    op: Definition, inputs: Sequence[_Tensor], attributes: Attributes, options: Options
) -> list[_Tensor]:
    """Its gradient calls another op, so it can be differentiated again."""
    inputs = [tf.convert_to_tensor(each) for each in inputs]

    def forward(*_: _Tensor) -> tuple[list[_Tensor], Any]:
        outputs = _run(op, inputs, attributes, options)

        def backward(*cotangents: _Tensor | None) -> list[_Tensor | None]:
            pairs = op.real_outputs(list(zip(cotangents, outputs, strict=True)))
            given = [tf.zeros_like(output) if each is None else each for each, output in pairs]
            arguments = [*inputs, *op.discrete_outputs(outputs), *given]
            gradients = _call(op.vjp(op.real_input_names), arguments, attributes, options)
            return list(
                map(dict(zip(op.real_input_names, gradients, strict=True)).get, op.input_names)
            )

        return outputs, backward

    if not op.real_input_names or True not in op.output_is_real:
        return [tf.stop_gradient(each) for each in _run(op, inputs, attributes, options)]
    return list(tf.custom_gradient(forward)(*inputs))


class _TensorFlow(Adapter[_Tensor]):
    default_real = lib.OG_F32
    adopts_numpy = True

    def check_class(self, array: _Tensor, what: str) -> None:
        if isinstance(array, tf.SparseTensor | tf.RaggedTensor):
            raise ArgumentError(f"{what} must be a dense tensor, but got a {type_name(array)}")

    def layout(self, array: _Tensor, what: str) -> Layout:
        """A size that is not known yet counts as 1."""
        shape = tf.TensorShape(array.shape)
        if shape.rank is None:
            raise UnsupportedError(
                f"{what} must have a known rank; give it one with tf.ensure_shape"
            )
        sizes = tuple(1 if size is None else size for size in shape)
        return Layout.dense(dtype_spelt(tf.as_dtype(array.dtype).name, what), sizes)

    def run(
        self, op: Definition, inputs: Sequence[_Tensor], attributes: Attributes, options: Options
    ) -> Sequence[_Tensor]:
        return _run(op, [tf.stop_gradient(each) for each in inputs], attributes, options)

    def call(
        self, op: Definition, inputs: Sequence[_Tensor], attributes: Attributes
    ) -> Sequence[_Tensor]:
        return _call(op, inputs, attributes, current_options())

    def needs_gradient(self, array: _Tensor) -> bool:
        return tf.is_symbolic_tensor(array) or getattr(array, "trainable", False)

    def from_host(self, array: NDArray[Any], beside: Sequence[_Tensor]) -> _Tensor:
        return tf.constant(array)

    def to_host(self, array: _Tensor) -> NDArray[Any]:
        return np.asarray(tf.cast(array, tf.float32) if array.dtype == tf.bfloat16 else array)

    def convert(self, array: _Tensor, dtype: int, shape: tuple[int, ...]) -> _Tensor:
        return tf.broadcast_to(tf.cast(array, SPELLINGS[dtype]), shape)


ADAPTER = _TensorFlow()
