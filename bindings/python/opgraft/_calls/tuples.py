"""Splits the value of a tuple attribute into its members, which the library takes one by one."""

from collections.abc import Sequence
from typing import Any

from .._core.definition import Definition
from .._errors import ArgumentError
from .._frameworks.registry import adapter_of


def members_of(op: Definition, name: str, given: Any) -> list[tuple[str, Any]]:
    """The name and the value of each. `given` is a sequence, a vector, or one value for all."""
    names, what = op.tuples[name], op.label(name)
    values: Sequence[Any] = [given] * len(names)
    if isinstance(given, list | tuple | range):
        values = given
    elif (adapter := adapter_of(given, what)) and (shape := adapter.layout(given, what).shape):
        if len(shape) > 1:
            raise ArgumentError(f"{what} must have at most one axis, but got shape {list(shape)}")
        # Taken to the host, it would lose the gradient for which its members are refused.
        stays = adapter.is_traced(given) or adapter.needs_gradient(given)
        vector = given if stays else adapter.to_host(given)
        values = [vector[at] for at in range(shape[0])]
    if len(values) != len(names):
        raise ArgumentError(
            f"{what} must be a tuple of {len(names)}, or one value for all, but got {len(values)}"
        )
    return list(zip(names, values, strict=True))
