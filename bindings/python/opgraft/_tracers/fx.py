"""A call as a node of a graph from `torch.fx.symbolic_trace`.

Its proxies have no rank and no type, which the operator's arguments need. So the node calls the op
as the user did. A pickled graph holds the arguments of `replay`, so those stay as they are.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx

from .._calls.arguments import gradient_names
from .._core.definition import Definition
from .._core.options import Options, current_options, under
from .._frameworks.torch.encoding import op_for, word_for


def record(
    target: Callable[..., Any],
    op: Definition,
    method: str,
    positional: Sequence[Any],
    named: Mapping[str, Any],
) -> Any:
    """What the method would give, as proxies. None if no argument is one.

    The node calls `target`, which must pass the class `Op` and its own arguments to `replay`.
    """
    leaves: list[Any] = []
    fx.node.map_aggregate((tuple(positional), dict(named)), leaves.append)
    proxy = next((leaf for leaf in leaves if isinstance(leaf, fx.Proxy)), None)
    if proxy is None:
        return None
    # As in an exported program, a call keeps the options that were set for it, if any were.
    options = None if current_options() == Options() else tuple(current_options())
    arguments = word_for(op), method, options, tuple(positional), dict(named)
    result = proxy.tracer.create_proxy("call_function", target, arguments, {}, name=op.name)

    def value(of: Any) -> Any:
        return of if len(op.outputs) == 1 else tuple(of[i] for i in range(len(op.outputs)))

    def gradients(of: Any) -> dict[str, Any]:
        return {name: of[name] for name in gradient_names(op, positional, named)}

    if method == "value_and_grad":
        return value(result[0]), gradients(result[1])
    return gradients(result) if method == "grad" else value(result)


def replay(
    op_class: Callable[[Definition], object],
    word: str,
    method: str,
    options: tuple[Any, ...] | None,
    positional: Sequence[Any],
    named: Mapping[str, Any],
) -> Any:
    if torch.compiler.is_dynamo_compiling():
        from . import dynamo

        op = dynamo.constant_op(op_class, word)
    else:
        op = op_class(op_for(word))
    if options is None:
        return getattr(op, method)(*positional, **named)
    with under(Options(*options)):
        return getattr(op, method)(*positional, **named)
