"""What `torch.compile` sees of a call.

Dynamo, which reads bytecode, stops here. The tracer behind it runs the rest of the binding on fake
tensors, and finds the operator. So the binding need not keep to the Python that Dynamo can read.
"""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from .._calls.arguments import bind, gradient_names
from .._calls.arrays import unify
from .._calls.into import bind_outputs
from .._calls.pullback import gradient_of_sum
from .._core.call import Attributes
from .._core.definition import Definition
from .._core.options import current_options
from .._frameworks.torch import registered
from .._frameworks.torch.adapter import ADAPTER
from .._frameworks.torch.encoding import op_for, restore

_LITERALS = (int, float, str, list, tuple, range)
_SYMBOLS: dict[type, type] = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}


class _Current(ModuleType):
    """Dynamo cannot read a ContextVar, but guards on a module's attribute, however it is made."""

    @property
    def options(self) -> str:
        return repr(current_options())


_current = _Current("opgraft.current")


def call(
    op: object,
    definition: Definition,
    method: str,
    positional: Sequence[Any],
    named: Mapping[str, Any],
) -> Any:
    """What `method` of `op`, the user's `Op` for `definition`, gives."""
    if not _can_trace(definition, positional, named):
        return _call_outside_graph(op, method, positional, named)
    result = _call_in_graph(definition.recipe, _current.options, method, positional, named)
    count = 0 if method == "grad" else len(definition.outputs)
    value = result[0] if count == 1 else result[:count]
    if method == "__call__":
        return value
    names = gradient_names(definition, positional, named)
    gradients = {name: result[count + index] for index, name in enumerate(names)}
    return gradients if method == "grad" else (value, gradients)


def call_into(
    op: object,
    definition: Definition,
    given: object,
    positional: Sequence[Any],
    named: Mapping[str, Any],
) -> Any:
    """As `call`, for the method `into`."""
    outputs = bind_outputs(definition, given)
    are_tensors = [y is None or isinstance(y, Tensor) for y in outputs]
    if not (all(are_tensors) and _can_trace(definition, positional, named)):
        return _call_outside_graph(op, "into", (given, *positional), named)
    made = list(_into_in_graph(definition.recipe, _current.options, outputs, positional, named))
    results = [made.pop(0) if y is None else y for y in outputs]
    return results[0] if len(results) == 1 else tuple(results)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def constant_op(op_class: Callable[[Definition], object], word: str) -> object:
    return op_class(op_for(word))


def _can_trace(op: Definition, positional: Sequence[Any], named: Mapping[str, Any]) -> bool:
    """NumPy's arrays would turn into tensors, and an attribute's value must be known."""
    given = [*positional, *[named[name] for name in named if name in op.input_names]]
    inputs = [value for value in given if value is not None]
    attributes = [named[name] for name in named if name not in op.input_names]
    for value in tuple(attributes):
        if isinstance(value, (list, tuple)):
            attributes.extend(value)
    others = [value for value in inputs if not isinstance(value, Tensor)]
    are_literals = [isinstance(value, _LITERALS) for value in others + attributes]
    return len(others) < len(inputs) and all(are_literals)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _call_outside_graph(
    op: object, method: str, positional: Sequence[Any], named: Mapping[str, Any]
) -> Any:
    return getattr(op, method)(*positional, **named)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_in_graph(
    recipe: str,
    guarded_options: str,
    method: str,
    positional: Sequence[Any],
    named: Mapping[str, Any],
) -> tuple[Tensor, ...]:
    op, inputs, attributes = _bind(recipe, positional, named)
    if method == "grad":
        return tuple(gradient_of_sum(ADAPTER, op, inputs, attributes, current_options()).values())
    if method == "value_and_grad":
        op, inputs = op.value_and_grad(), [x.detach() for x in inputs]
    return tuple(registered.call(op, inputs, attributes))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _into_in_graph(
    recipe: str,
    guarded_options: str,
    outputs: Sequence[Tensor | None],
    positional: Sequence[Any],
    named: Mapping[str, Any],
) -> tuple[Tensor, ...]:
    """Gives only the new outputs, so that Dynamo has one name for each tensor."""
    op, inputs, attributes = _bind(recipe, positional, named)
    results = zip(outputs, ADAPTER.into(op, outputs, inputs, attributes), strict=True)
    return tuple(result for given, result in results if given is None)


def _bind(
    recipe: str, positional: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Definition, list[Tensor], Attributes]:
    op, given, attributes = bind(restore(recipe), positional, named)
    _, inputs = unify(op, list(map(_without_symbols, given)))
    # A number that changes from call to call is added in the graph, which then serves every value.
    pairs = zip(inputs, given, strict=True)
    return op, [x + n if type(n) in _SYMBOLS else x for x, n in pairs], attributes


def _without_symbols(value: Any) -> Any:
    """A zero for a symbol, and their present values for those in a list."""
    return _SYMBOLS[type(value)]() if type(value) in _SYMBOLS else _specialised(value)


def _specialised(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_specialised, value))
    return _SYMBOLS[type(value)](value) if type(value) in _SYMBOLS else value
