"""What `torch.compile` sees of a call.

Dynamo, which reads bytecode, stops here. The tracer behind it runs the rest of the binding on fake
tensors, and finds the operator. So the binding need not keep to the Python that Dynamo can read.
"""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from .._calls.arguments import bind
from .._calls.arrays import unify
from .._calls.pullback import gradient_of_sum
from .._core.definition import Definition
from .._core.options import current_options
from .._frameworks.torch import registered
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
    if method == "grad":
        return {name: result[index] for index, name in enumerate(definition.real_input_names)}
    return result[0] if len(result) == 1 else result


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def constant_op(op_class: Callable[[Definition], object], word: str) -> object:
    return op_class(op_for(word))


def _can_trace(op: Definition, positional: Sequence[Any], named: Mapping[str, Any]) -> bool:
    """NumPy's arrays would turn into tensors, and an attribute's value must be known."""
    inputs = [*positional, *[named[name] for name in named if name in op.input_names]]
    attributes = [named[name] for name in named if name not in op.input_names]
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
    op = restore(recipe)
    given, attributes = bind(op, positional, named)
    adapter, inputs = unify(op, list(map(_without_symbols, given)))
    # A number that changes from call to call is added in the graph, which then serves every value.
    inputs = [x + n if type(n) in _SYMBOLS else x for x, n in zip(inputs, given, strict=True)]
    if method == "grad":
        return tuple(gradient_of_sum(adapter, op, inputs, attributes, current_options()).values())
    return tuple(registered.call(op, inputs, attributes))


def _without_symbols(value: Any) -> Any:
    """A zero for a symbol, and their present values for those in a list."""
    return _SYMBOLS[type(value)]() if type(value) in _SYMBOLS else _specialised(value)


def _specialised(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_specialised, value))
    return _SYMBOLS[type(value)](value) if type(value) in _SYMBOLS else value
