"""The adapter for TensorFlow. Its C API gives no stream, so a call goes by DLPack, and waits."""

import os
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from .._core.batching import batching
from .._core.call import Attributes, Call
from .._core.definition import Definition
from .._core.layout import SPELLINGS, Layout, dtype_spelt
from .._core.library import lib
from .._core.options import Options, current_options
from .._core.shapes import Shapes
from .._errors import ArgumentError, UnsupportedError, type_name
from . import dlpack
from .adapter import Adapter

_Tensor: TypeAlias = Any


def _view(tensor: _Tensor, what: str) -> dlpack.View:
    return dlpack.view_of(tf.experimental.dlpack.to_dlpack(tensor), what)


def _allocate(layout: Layout, what: str) -> tuple[_Tensor, dlpack.View]:
    # Not tf.zeros, which may give a constant that others share.
    tensor = tf.fill(layout.shape, tf.zeros((), SPELLINGS[layout.dtype]))
    return tensor, _view(tensor, what)


def _threads() -> int:
    """TensorFlow's setting, which is 0 if none was made."""
    if threads := tf.config.threading.get_intra_op_parallelism_threads():
        return max(int(threads), 1)  # A negative one means the calling thread alone.
    chosen = os.environ.get("TF_NUM_INTRAOP_THREADS", "")
    return int(chosen) if chosen.isdecimal() else 0


def _run_eagerly(
    op: Definition, inputs: Sequence[_Tensor], attributes: Attributes, options: Options
) -> list[_Tensor]:
    # As TensorFlow's own ops do, this brings its inputs to one device.
    gpus = [each.device for each in inputs if "GPU" in each.device]
    with tf.device((gpus or [inputs[0].device])[0]):
        producer = dlpack.Producer(_view, _allocate, _threads())
        if not gpus:
            return dlpack.run(op, inputs, attributes, options, producer)
        # It keeps 32-bit ints on the host, whatever their device.
        moved = [tf.cast(x, tf.int64) if x.dtype == tf.int32 else tf.identity(x) for x in inputs]
        outputs = dlpack.run(op, moved, attributes, options, producer)
        return [
            y if declared.updates is None else tf.cast(y, inputs[declared.updates].dtype)
            for y, declared in zip(outputs, op.outputs, strict=True)
        ]


def _run(
    op: Definition, inputs: Sequence[_Tensor], attributes: Attributes, options: Options
) -> list[_Tensor]:
    layouts = list(map(ADAPTER.layout, inputs, op.input_labels))
    if tf.executing_eagerly():
        return _run_eagerly(op, inputs, attributes, options)

    shapes = [tuple(each.shape) for each in inputs]
    if not any(None in shape for shape in shapes):
        Call(op, layouts, attributes[0], options).infer()  # Refuses now what a run would.
    traced = Shapes(op, [layout.dtype for layout in layouts], shapes, attributes[0])
    outputs: list[_Tensor] = tf.py_function(
        lambda *eager: _run_eagerly(op, eager, attributes, options),
        inputs,
        [tf.as_dtype(SPELLINGS[dtype]) for dtype in traced.dtypes],
    )
    for output, shape in zip(outputs, traced.evaluate(), strict=True):
        output.set_shape(shape)
    # Left to itself, tf.vectorized_map would call the function in a loop, and lose its gradient.
    outputs[0].op.pfor_converter = lambda loop: _vectorize(op, loop.inputs, attributes, options)
    return outputs


def _move_axis(tensor: _Tensor, source: int, target: int) -> _Tensor:
    order = list(range(tensor.shape.rank))
    order.insert(target, order.pop(source))
    return tensor if source == target else tf.transpose(tensor, order)


def _vectorize(
    op: Definition, operands: Sequence[Any], attributes: Attributes, options: Options
) -> list[Any]:
    """Each operand and result is a tensor `t`, with the loop's axis first if it `is_stacked`."""
    stacked = next((each for each in operands if each.is_stacked), None)
    if stacked is None:
        outputs = _call(op, [each.t for each in operands], attributes, options)
        return [operands[0]._replace(t=output) for output in outputs]

    ranks = [each.t.shape.rank - each.is_stacked for each in operands]
    batched = batching(op, ranks, [each.is_stacked for each in operands])
    inputs = []
    for operand, axis in zip(operands, batched.input_axes, strict=True):
        tensor = operand.t
        if axis is not None and not operand.is_stacked:
            tensor = tf.repeat(tensor[None], tf.shape(stacked.t)[0], axis=0)
        inputs.append(tensor if axis is None else _move_axis(tensor, 0, axis))
    outputs = _call(batched.op, inputs, attributes, options)
    return [
        stacked._replace(t=_move_axis(output, axis, 0))
        for output, axis in zip(outputs, batched.output_axes, strict=True)
    ]


def _is_recorded(inputs: Sequence[_Tensor]) -> bool:
    """No public function tells. If this one goes, no values are kept, which changes no result."""
    record = sys.modules.get("tensorflow.python.eager.record")
    return bool(getattr(record, "should_record_backprop", lambda _: False)(inputs))


def _for_gradient(op: Definition, inputs: Sequence[_Tensor], options: Options) -> Definition:
    # Kept values serve the gradient of all the outputs at once, and here each has its own.
    if sum(op.output_is_real) != 1 or not _is_recorded(inputs):
        return op
    forward = op.for_gradient(op.real_input_names, options.deterministic)
    # Positions are kept as 32-bit ints, which TensorFlow would not put on a GPU.
    has_positions = not all(forward.output_is_real[len(op.outputs) :])
    return op if has_positions and tf.config.get_visible_devices("GPU") else forward


def _call(
    op: Definition, inputs: Sequence[_Tensor], attributes: Attributes, options: Options
) -> list[_Tensor]:
    """Its gradient calls another op, so it can be differentiated again."""
    inputs = [tf.convert_to_tensor(each) for each in inputs]
    results = _run(_for_gradient(op, inputs, options), inputs, attributes, options)
    outputs = results[: len(op.outputs)]
    kept = [tf.stop_gradient(each) for each in results[len(op.outputs) :]]
    discrete, wrt = op.discrete_outputs(outputs), op.real_input_names

    # Each output has a gradient function of its own, which is not called if the output is unused.
    # A shared one would be given zeros for it, and zero times an infinite slope is NaN.
    def with_gradient(name: str, output: _Tensor) -> _Tensor:
        def backward(cotangent: _Tensor) -> list[_Tensor | None]:
            used = op.select((name, *op.discrete_outputs(op.output_names)))
            vjp = op.resume(wrt) if kept else used.vjp(wrt)
            gradients = _call(vjp, [*inputs, *discrete, cotangent, *kept], attributes, options)
            return list(map(dict(zip(wrt, gradients, strict=True)).get, op.input_names))

        return tf.custom_gradient(lambda *_: (output, backward))(*inputs)

    return [
        with_gradient(name, output) if is_real and wrt else tf.stop_gradient(output)
        for name, output, is_real in zip(op.output_names, outputs, op.output_is_real, strict=True)
    ]


class _TensorFlow(Adapter[_Tensor]):
    default_real = lib.OG_F32
    adopts_numpy = True
    instead_of_into = "call the op, and give its result to a variable's assign"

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

    def snapshot(self, array: _Tensor) -> _Tensor:
        return tf.convert_to_tensor(array)  # Only a variable can change.

    def from_host(self, array: NDArray[Any], beside: Sequence[_Tensor]) -> _Tensor:
        return tf.constant(array)

    def to_host(self, array: _Tensor) -> NDArray[Any]:
        return np.asarray(tf.cast(array, tf.float32) if array.dtype == tf.bfloat16 else array)

    def convert(self, array: _Tensor, dtype: int, shape: tuple[int, ...]) -> _Tensor:
        return tf.broadcast_to(tf.cast(array, SPELLINGS[dtype]), shape)


ADAPTER = _TensorFlow()
