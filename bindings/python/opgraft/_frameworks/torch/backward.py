"""What a backward pass keeps of a call, and what it runs. Both routes share this."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from torch import Tensor

from ..._core.call import Attributes
from ..._core.definition import Definition
from ..._core.options import Options
from ..._core.runner import CACHE_SIZE
from . import private
from .descriptions import Description, Unread

Route: TypeAlias = Callable[[Definition, Sequence[Any], Attributes, Options], Sequence[Tensor]]
_Picker: TypeAlias = Callable[[tuple[Tensor, ...]], tuple[Tensor, ...]]


class Tape(NamedTuple):
    """What a backward pass needs of a call, but for its data."""

    op: Definition
    wrt: tuple[str, ...]
    options: Options
    described: Sequence[Description]  # The op's inputs, its outputs, and the values that are kept.
    # Positions among those.
    taken: tuple[int, ...]  # Those that the vjp takes before the cotangents.
    read: tuple[int, ...]  # Those of them that it reads.
    pick_saved: _Picker  # Those, followed by the kept values.


def tape_for(
    op: Definition, wrt: tuple[str, ...], options: Options, described: Sequence[Description]
) -> Tape | None:
    """None if there is no gradient to compute."""
    if not wrt or True not in op.output_is_real:
        return None
    return Tape(op, wrt, options, described, *_positions(op, wrt, len(described)))


@functools.lru_cache(CACHE_SIZE)
def _positions(
    op: Definition, wrt: tuple[str, ...], tensors: int
) -> tuple[tuple[int, ...], tuple[int, ...], _Picker]:
    count = len(op.inputs)
    taken = (*range(count), *op.discrete_outputs(range(count, count + len(op.outputs))))
    read = [at for at, each in zip(taken, op.vjp(wrt).inputs, strict=False) if each.is_read]
    return taken, tuple(read), _picker([*read, *range(count + len(op.outputs), tensors)])


def _picker(positions: Sequence[int]) -> _Picker:
    """Gives the items at these positions as a tuple, with no Python code to run in each call."""
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return operator.itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


def record(
    ctx: Any, call: tuple[Tape, Attributes, tuple[Tensor, ...]], *inputs: Any
) -> tuple[Tensor, ...]:
    """The `forward` of a Function whose outputs, the last item of `call`, have been computed."""
    tape, attributes, outputs = call
    ctx.save_for_backward(*tape.pick_saved(inputs + outputs))
    ctx.set_materialize_grads(False)
    ctx.record = tape, attributes
    return outputs[: len(tape.op.outputs)]


def gradients(ctx: Any, cotangents: Sequence[Tensor | None], route: Route) -> list[Tensor | None]:
    """One for each input. They come from another op, so they can be differentiated again."""
    tape, attributes = ctx.record
    op, wrt, options, described, *_ = tape
    real = op.real_outputs(cotangents)
    given = [cotangent for cotangent in real if cotangent is not None]
    if not given:
        return [None] * len(op.inputs)
    if len(wrt) > 1:
        wrt = tuple(name for name, node in _next_nodes(ctx).items() if _is_asked_for(node))
    if wrt and len(given) < len(real):
        op = op.restricted([cotangent is not None for cotangent in real])
        # Zeros for an input of only the unused outputs would meet the slopes of whatever made it.
        # A leaf has no slopes, and torch.autograd.grad refuses to give None for one.
        movers, nodes = op.movers_among(wrt), _next_nodes(ctx)
        wrt = tuple(name for name in wrt if name in movers or not nodes[name].next_functions)
    by_name = {}
    if wrt:
        saved = ctx.saved_tensors
        read = dict(zip(tape.read, saved, strict=False))
        arguments = [read[at] if at in read else Unread(described[at]) for at in tape.taken]
        kept = saved[len(read) :]
        if kept and op is tape.op and wrt == tape.wrt:
            results = route(op.resume(wrt), [*arguments, *given, *kept], attributes, options)
        else:
            results = route(op.vjp(wrt), arguments + given, attributes, options)
        by_name = dict(zip(wrt, results, strict=True))
    return list(map(by_name.get, op.input_names))


def _next_nodes(ctx: Any) -> dict[str, Any]:
    """Where the gradient of each input goes that needs one."""
    nodes = [node for node, _ in ctx.next_functions if node is not None]
    return dict(zip(ctx.record[0].wrt, nodes, strict=True))


def _is_asked_for(node: object) -> bool:
    """Whether this backward pass uses a gradient: `torch.autograd.grad` may want only some."""
    try:
        return private.will_execute(node)
    except RuntimeError:  # As it does for a leaf that is asked for.
        return True
