"""Makes the inputs of a call into arrays of one framework."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.definition import Definition
from .._core.layout import SPELLINGS, Layout, unknown_dtype
from .._core.library import lib
from .._errors import ArgumentError, type_name
from .._frameworks.adapter import Adapter
from .._frameworks.numpy import ADAPTER as NUMPY
from .._frameworks.registry import adapter_of, known_classes


def unify(
    op: Definition, inputs: Sequence[Any], beside: Any = None
) -> tuple[Adapter[Any], Sequence[Any]]:
    """The adapter for the arrays among `inputs`, and every input as such an array.

    If there are none, the array `beside` gives the library and the device.
    """
    first = type(inputs[0]) if inputs else None
    if first in known_classes:
        adapter = known_classes[first]
        for value in inputs:
            if type(value) is not first and known_classes.get(type(value)) is not adapter:
                break
        else:
            return adapter, inputs

    named = dict(zip(op.input_names, inputs, strict=True))
    adapter, arrays = _arrays_among(op, named)
    if not arrays and beside is not None:
        adapter = adapter_of(beside, op.name) or adapter
    layouts = {name: adapter.layout(array, op.label(name)) for name, array in arrays.items()}
    for name, literal in _literals(op, named, layouts, adapter).items():
        named[name] = adapter.from_host(literal, list(arrays.values()) or [beside])
    return adapter, list(named.values())


def describe(op: Definition, inputs: Sequence[Any]) -> list[Layout]:
    """The layouts that `unify` would give. An input may also be text such as "f32[1024,3]"."""
    named = dict(zip(op.input_names, inputs, strict=True))
    adapter, arrays = _arrays_among(op, named)
    layouts = {name: adapter.layout(array, op.label(name)) for name, array in arrays.items()}
    for name, value in named.items():
        if isinstance(value, str):
            layouts[name] = Layout.parse(value, op.label(name))
    for name, literal in _literals(op, named, layouts, adapter).items():
        layouts[name] = NUMPY.layout(literal, op.label(name))
    return [layouts[name] for name in op.input_names]


def literal_array(value: object, dtype: int, what: str) -> NDArray[Any]:
    """A number or nested lists as `dtype`, unless they are of a higher kind, as reals are to ints.

    Those keep their type, for the library to refuse.
    """
    if not isinstance(value, list | tuple | range | int | float | np.generic | np.ndarray):
        raise ArgumentError(
            f"{what} must be an array, a list or a number, but got {type_name(value)}"
        )
    try:
        array = np.array(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ArgumentError(f"{what} must be a rectangular list of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise unknown_dtype(array.dtype, what)
    if array.dtype.kind == "u" and SPELLINGS[dtype] == "int64" and (array >= 2**63).any():
        raise ArgumentError(f"{what} holds {array.max()}, which does not fit a 64-bit int")
    if array.size == 0 or np.can_cast(array.dtype, SPELLINGS[dtype], "same_kind"):
        return array.astype(SPELLINGS[dtype], copy=False)
    return array


def _arrays_among(op: Definition, inputs: dict[str, Any]) -> tuple[Adapter[Any], dict[str, Any]]:
    adapters = {name: adapter_of(value, op.label(name)) for name, value in inputs.items()}
    adopted = any(adapter and adapter.adopts_numpy for adapter in adapters.values())
    common: Adapter[Any] = NUMPY
    arrays: dict[str, Any] = {}
    for name, value in inputs.items():
        adapter = adapters[name]
        if adapter is None or (adopted and adapter is NUMPY):
            continue
        if arrays and adapter is not common:
            first = next(iter(arrays))
            raise ArgumentError(
                f"{op.label(name)} is a {type_name(value)}, but {first} is a "
                f"{type_name(arrays[first])}; the arrays of a call must come from one library"
            )
        common, arrays[name] = adapter, value
    return common, arrays


def _literals(
    op: Definition, inputs: dict[str, Any], layouts: dict[str, Layout], adapter: Adapter[Any]
) -> dict[str, NDArray[Any]]:
    """The inputs that have no layout yet. Reals take the type of the others' arithmetic."""
    reals = {layouts[name].dtype for name in op.real_input_names if name in layouts}
    reals |= {lib.OG_F64 for output in op.outputs if output.dtype == lib.OG_F64}
    arithmetic = lib.OG_F64 if lib.OG_F64 in reals else lib.OG_F32
    dtypes = {
        lib.OG_TYPE_BOOL: lib.OG_BOOL,
        lib.OG_TYPE_INT: lib.OG_I64,
        lib.OG_TYPE_REAL: arithmetic if reals else adapter.default_real,
    }
    return {
        name: literal_array(inputs[name], dtypes[kind], op.label(name))
        for name, kind, *_ in op.inputs
        if name not in layouts
    }
