"""A call as a node of a graph from `torch.fx.symbolic_trace`.

Its proxies have no rank and no type, which the operator's arguments need. So the node calls the op
as the user did. A pickled graph names `call_op` and holds its arguments, so those stay as they are.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import fx

from .._op import Op
from .._options import Options, current_options, under
from .encoding import op_for, word_for


def record(op: Op, method: str, positional: Sequence[Any], named: Mapping[str, Any]) -> Any:
    """What the method would give, as proxies. None if no argument is one."""
    leaves: list[Any] = []
    fx.node.map_aggregate((tuple(positional), dict(named)), leaves.append)
    proxy = next((leaf for leaf in leaves if isinstance(leaf, fx.Proxy)), None)
    if proxy is None:
        return None
    # As in an exported program, a call keeps the options that were set for it, if any were.
    options = None if current_options() == Options() else tuple(current_options())
    arguments = word_for(op._definition), method, options, tuple(positional), dict(named)
    result = proxy.tracer.create_proxy("call_function", call_op, arguments, {}, name=op.name)
    if method == "grad":
        return {name: result[name] for name in op._definition.real_input_names}
    return result if len(op.outputs) == 1 else tuple(result[i] for i in range(len(op.outputs)))


def call_op(
    word: str,
    method: str,
    options: tuple[Any, ...] | None,
    positional: Sequence[Any],
    named: Mapping[str, Any],
) -> Any:
    if torch.compiler.is_dynamo_compiling():
        from . import dynamo

        op = dynamo.constant_op(word)
    else:
        op = Op(op_for(word))
    if options is None:
        return getattr(op, method)(*positional, **named)
    with under(Options(*options)):
        return getattr(op, method)(*positional, **named)
