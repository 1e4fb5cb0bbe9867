"""Matches the first argument of `into` to an op's outputs."""

from collections.abc import Sequence
from typing import Any

from .._core.definition import Definition
from .._errors import ArgumentError, type_name
from .._frameworks.adapter import Adapter
from .._frameworks.registry import adapter_of
from .arrays import unify


def bind_outputs(op: Definition, given: object) -> Sequence[Any]:
    """An item for each output. Dynamo reads this."""
    outputs = given if isinstance(given, (tuple, list)) else (given,)
    if len(outputs) != len(op.outputs):
        raise ArgumentError(
            f"{op.name}: into takes an array, or None, for each output "
            f"({', '.join(op.output_names)}), but got {len(outputs)}"
        )
    return outputs


def unify_with_outputs(
    op: Definition, outputs: Sequence[Any], inputs: Sequence[Any]
) -> tuple[Adapter[Any], Sequence[Any]]:
    """As `unify`. The outputs must be arrays already."""
    beside = next((output for output in outputs if output is not None), None)
    adapter, inputs = unify(op, inputs, beside)
    for output, what in zip(outputs, op.tensor_labels[len(inputs) :], strict=True):
        if output is not None and adapter_of(output, what) is not adapter:
            raise ArgumentError(
                f"{what} must be None or an array of the call's library, but got "
                f"{type_name(output)}"
            )
    return adapter, inputs
