"""Matches Python's arguments to an op's inputs and attributes.

Whether their types and shapes fit the op is for the library to say.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._core.call import Attributes
from .._core.definition import Definition
from .._core.library import lib
from .._errors import ArgumentError, type_name
from .._frameworks.registry import adapter_of
from .tuples import members_of


def bind(
    op: Definition, positional: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Definition, Sequence[Any], Attributes]:
    """The op without any absent inputs, its inputs in order, and the attributes."""
    if op.respelt_keywords:
        named = _respelt(op, named)
    inputs = positional
    if len(positional) != len(op.inputs):
        inputs, named = _take_named_inputs(op, positional, named)
    attributes = (
        _attributes(op, named, inputs) if named or not op.plain_count else op.default_attributes
    )
    if op.optional_names and (absent := _absent(op, inputs)):
        pairs = zip(op.input_names, inputs, strict=True)
        return op.without(absent), [x for name, x in pairs if name not in absent], attributes
    return op, inputs, attributes


def gradient_names(
    op: Definition, positional: Sequence[Any], named: Mapping[str, Any]
) -> list[str]:
    """The real inputs that a call gives. Dynamo reads this, so it does not call the library."""
    given = _respelt(op, named)
    for index, value in enumerate(positional):
        given[op.input_names[index]] = value
    return [name for name in op.real_input_names if given.get(name) is not None]


def _respelt(op: Definition, named: Mapping[str, Any]) -> dict[str, Any]:
    respelt = {key: name for key, name in op.respelt_keywords.items() if name not in named}
    return {respelt.get(key, key): value for key, value in named.items()}


def _absent(op: Definition, inputs: Sequence[Any]) -> tuple[str, ...]:
    pairs = zip(op.input_names, inputs, strict=True)
    return tuple([name for name, value in pairs if value is None and name in op.optional_names])


def _attributes(op: Definition, named: Mapping[str, Any], inputs: Sequence[Any]) -> Attributes:
    fixed = []
    reals: dict[str, Any] = op.real_defaults.copy()
    for name, given in _split_tuples(op, named) if op.tuples else named.items():
        if name not in op.defaults:
            raise _unexpected(op, name)
        value = given if type(given) in (float, bool, str) else _attribute(op, name, given, inputs)
        kind = type(value)
        if name in reals:
            if kind is bool or kind is str:
                raise ArgumentError(f"{op.label(name)} must be a real, but got {value!r}")
            reals[name] = value
        else:
            fixed.append((name, kind, value))
    for name, value in reals.items():
        if value is None:
            raise ArgumentError(f"{op.label(name)} has no default, and must be given as a real")
    return tuple(fixed), tuple(reals.values())


def _split_tuples(op: Definition, named: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, given in named.items():
        if name not in op.attribute_names:
            raise _unexpected(op, name)
        yield from members_of(op, name, given) if name in op.tuples else [(name, given)]


def _take_named_inputs(
    op: Definition, positional: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """All the inputs, with None for an absent one, and what is left of `named`."""
    if len(positional) > len(op.inputs):
        hint = "; attributes go by name" if op.attribute_names else ""
        raise ArgumentError(
            f"{op.name}: takes the inputs ({', '.join(op.input_names)}), "
            f"but got {len(positional)} by position{hint}"
        )
    wanted = op.input_names[len(positional) :]
    rest = {name: value for name, value in named.items() if name not in wanted}
    for name in rest:
        if name not in op.attribute_names:
            raise _unexpected(op, name)
    for name in wanted:
        if name not in named and name not in op.optional_names:
            raise ArgumentError(f"{op.label(name)} was not given")
    return [*positional, *map(named.get, wanted)], rest


def _unexpected(op: Definition, name: str) -> ArgumentError:
    if name in op.input_names:
        return ArgumentError(f"{op.label(name)} was given both by position and by name")
    names = ", ".join(op.input_names + op.attribute_names)
    return ArgumentError(f"{op.name}: there is no input or attribute {name}; it has {names}")


def _torch_class(name: str) -> Any:
    return getattr(sys.modules.get("torch"), name, ())


def _check_traced(op: Definition, name: str, dtype: int, is_beside_its_kind: bool) -> None:
    what = op.label(name)
    if name not in op.real_defaults:
        raise ArgumentError(
            f"{what} is traced, but only a real attribute may be, since the kernels depend on the "
            "others; pass a Python value, and if jax.jit receives it, name it in static_argnames"
            + ("" if name in op.choice_names else "; or declare it as an input")
        )
    if dtype == lib.OG_BOOL:
        raise ArgumentError(f"{what} must be a real, but got a traced bool")
    if not is_beside_its_kind:
        raise ArgumentError(f"{what} is traced, so an input must be an array of its library too")


def _attribute(op: Definition, name: str, value: object, inputs: Sequence[Any]) -> Any:
    """`value` as exactly one of Python's own types, unless a framework is tracing it."""
    if type(value) is int and -(2**63) <= value < 2**63:
        return value
    what = op.label(name)
    # While PyTorch traces, an int may stay a symbol. Any other symbol gives its present value.
    if isinstance(value, _torch_class("SymInt")) and name not in op.real_defaults:
        return value
    if isinstance(value, (_torch_class("SymInt"), _torch_class("SymFloat"))):
        return float(value)
    if isinstance(value, _torch_class("SymBool")):
        return bool(value)
    if adapter := adapter_of(value, what):
        if adapter.needs_gradient(value):
            raise ArgumentError(
                f"{what} is a tensor that needs a gradient, and attributes get none; "
                f"declare it as the input {name}[], or detach it"
            )
        dtype, shape, _ = adapter.layout(value, what)
        if shape:
            raise ArgumentError(f"{what} must be one value, but got shape {list(shape)}")
        if adapter.is_traced(value):
            is_beside_its_kind = any(adapter_of(each, what) is adapter for each in inputs)
            _check_traced(op, name, dtype, is_beside_its_kind)
            return value
        value = adapter.to_host(value)[()]

    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, str):
        return str.__str__(value)  # For a member of an enum, str() would give its name.
    if not isinstance(value, int | np.integer):
        raise ArgumentError(f"{what} must be a number, a bool or a str, but got {type_name(value)}")
    if not -(2**63) <= int(value) < 2**63:
        raise ArgumentError(f"{what} must fit in 64 bits, but got {value}")
    return int(value)
