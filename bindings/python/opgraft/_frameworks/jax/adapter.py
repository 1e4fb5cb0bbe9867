"""The adapter for JAX."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from ..._core.call import Attributes
from ..._core.definition import Definition
from ..._core.layout import SPELLINGS, Layout, dtype_spelt
from ..._core.library import lib
from ..._core.options import Options, current_options
from ..._errors import ArgumentError, UnsupportedError
from ..adapter import Adapter
from .explicit import apply_to_shards
from .mesh import is_sharded
from .primitive import Tensor, apply
from .reals import traced_words_of

# Not its default of None, though JAX's own products then use TF32: nobody has asked for that.
_ROUNDING_PRECISIONS = (
    "default",
    "high",
    "bfloat16",
    "tensorfloat32",
    "BF16_BF16_F32",
    "TF32_TF32_F32",
)


class _Jax(Adapter[jax.Array]):
    adopts_numpy = True
    default_real = lib.OG_F32
    instead_of_into = (
        "declare the output as 'y updates x', call the op under jax.jit, and name x in "
        "donate_argnames"
    )

    def layout(self, array: jax.Array, what: str) -> Layout:
        if not all(isinstance(size, int) for size in array.shape):
            raise UnsupportedError(f"{what} must have known sizes, but has shape {array.shape}")
        return Layout.dense(dtype_spelt(str(array.dtype), what), array.shape)

    def run(
        self, op: Definition, inputs: Sequence[jax.Array], attributes: Attributes, options: Options
    ) -> Sequence[jax.Array]:
        return self._apply(op, jax.lax.stop_gradient(list(inputs)), attributes, options)

    def call(
        self, op: Definition, inputs: Sequence[jax.Array], attributes: Attributes
    ) -> Sequence[jax.Array]:
        return self._apply(op, inputs, attributes, current_options())

    def _apply(
        self, op: Definition, inputs: Sequence[jax.Array], attributes: Attributes, options: Options
    ) -> Sequence[jax.Array]:
        layouts = list(map(self.layout, inputs, op.input_labels))
        is_fast = jax.default_matmul_precision.value in _ROUNDING_PRECISIONS
        options = options.with_framework_settings(deterministic=False, is_fast=is_fast)
        fixed, reals = attributes
        if any(map(self.is_traced, reals)):
            reals = traced_words_of(op, reals)
        run = apply_to_shards if any(map(is_sharded, inputs)) else apply
        return run(op, list(map(Tensor, layouts, inputs)), (fixed, reals), options)

    def needs_gradient(self, array: jax.Array) -> bool:
        return False  # It shows only when the call is differentiated.

    def is_traced(self, array: object) -> bool:
        return isinstance(array, jax.core.Tracer)

    def snapshot(self, array: jax.Array) -> jax.Array:
        return array

    def from_host(self, array: NDArray[Any], beside: Sequence[jax.Array]) -> jax.Array:
        held = jax.dtypes.canonicalize_dtype(array.dtype)
        if array.dtype.kind in "iu" and (lost := array[array != array.astype(held)]).size:
            raise ArgumentError(f"{lost[0]} does not fit JAX's {held}; set jax_enable_x64")
        return jnp.asarray(array)

    def to_host(self, array: jax.Array) -> NDArray[Any]:
        return np.asarray(array, np.float32 if array.dtype == jnp.bfloat16 else None)

    def convert(self, array: jax.Array, dtype: int, shape: tuple[int, ...]) -> jax.Array:
        return jnp.broadcast_to(
            array.astype(jax.dtypes.canonicalize_dtype(jnp.dtype(SPELLINGS[dtype]))), shape
        )


ADAPTER = _Jax()
