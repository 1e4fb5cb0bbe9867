"""Real attributes as an operand, so that one XLA program serves all their values.

The operand has a row for each: the low and the high word of its f64. Words, since JAX may have no
type of 64 bits.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..._core.definition import Definition
from ..._errors import ArgumentError

_FRACTION_BITS = 23
_EXTRA_FRACTION_BITS = 52 - _FRACTION_BITS
_EXTRA_BIAS = 1023 - 127


def words_of(reals: Sequence[float]) -> Any:
    return np.array(reals, "<f8").view("<u4").reshape(-1, 2)


def traced_words_of(op: Definition, reals: Sequence[Any]) -> Any:
    """Each is a number or a traced scalar."""
    rows = [
        _words_of_tracer(_undifferentiated(real, op, name))
        if isinstance(real, jax.core.Tracer)
        else words_of([real])[0]
        for name, real in zip(op.real_defaults, reals, strict=True)
    ]
    return jnp.stack(rows)


def _undifferentiated(real: Any, op: Definition, name: str) -> Any:
    """JAX would take the derivative of a number's bits to be zero, without a word."""

    def refuse(*_: Any) -> Any:
        raise ArgumentError(
            f"{op.label(name)} needs a gradient, and attributes get none; "
            f"declare it as the input {name}[], or pass it through jax.lax.stop_gradient"
        )

    identity = jax.custom_jvp(lambda value: value)
    identity.defjvp(refuse)
    return identity(real)


def _words_of_tracer(real: Any) -> Any:
    real = real.astype(jax.dtypes.canonicalize_dtype(np.float64))
    bits = lax.bitcast_convert_type(real, jnp.uint32)
    return bits if real.dtype == np.float64 else _widened(bits)


def _widened(bits: Any) -> Any:
    """The words of the f64 that equals the f32 with these bits."""
    magnitude = bits & np.uint32(2**31 - 1)
    exponent = magnitude >> _FRACTION_BITS
    # A subnormal f32 is a normal f64: its leading one moves up to where the exponent starts.
    shift = jnp.where(exponent == 0, lax.clz(magnitude) - 8, 0)
    fraction = (magnitude << shift) & (2**_FRACTION_BITS - 1)
    finite = jnp.maximum(exponent, 1) + _EXTRA_BIAS - shift
    exponent = jnp.where(magnitude == 0, 0, jnp.where(exponent == 0xFF, 0x7FF, finite))
    high = (bits ^ magnitude) | exponent << 20 | fraction >> (32 - _EXTRA_FRACTION_BITS)
    return jnp.stack([fraction << _EXTRA_FRACTION_BITS, high])
