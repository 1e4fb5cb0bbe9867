"""Our operators' rules for DTensor. Only those who have imported DTensor import this."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from ..._core.call import Call, Fixed
from ..._core.cuts import SUM, WHOLE, Cut, cuts_of
from ..._core.definition import Definition
from ..._core.layout import Layout
from ..._core.options import Options
from ..._core.runner import CACHE_SIZE
from ..._errors import UnsupportedError
from . import private
from .descriptions import Unread, layout_of
from .encoding import decode

_Placements: TypeAlias = tuple[Placement, ...]

_engine: Any = private.dtensor_engine()


class _Given(NamedTuple):
    """An input, with its global shape."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    placements: _Placements | None  # None for a stand-in, which can be made with any.


class _Strategy(NamedTuple):
    inputs: list[_Placements]
    outputs: list[_Placements]
    costs: list[float]  # Of moving each input there.


def replicated(tensor: Tensor, mesh: DeviceMesh) -> Tensor:
    return DTensor.from_local(tensor, mesh, [Replicate()] * mesh.ndim, run_check=False)


def with_stand_ins(
    op: Definition, inputs: Sequence[Any], fixed: Fixed, mesh: DeviceMesh
) -> list[Tensor]:
    """With a DTensor for each `Unread`, placed as DTensor will want it, so that none is moved."""
    if not _engine:
        raise UnsupportedError(
            f"{op.name}: opgraft cannot take a DTensor with PyTorch {torch.__version__}; "
            "pass local tensors"
        )
    if not any(isinstance(x, Unread) for x in inputs):
        return list(inputs)
    cheapest = _cheapest(op, inputs, fixed, mesh)
    return [
        _stand_in(x, mesh, placements) if isinstance(x, Unread) else x
        for x, placements in zip(inputs, cheapest.inputs, strict=True)
    ]


def fits(
    op: Definition, outputs: Sequence[Any], inputs: Sequence[Any], fixed: Fixed, mesh: DeviceMesh
) -> bool:
    """Whether these outputs are placed as the call's own would be, so that it can write to them."""
    placed = [getattr(y, "placements", None) for y in outputs]
    return bool(_engine) and placed == _cheapest(op, inputs, fixed, mesh).outputs


def _cheapest(op: Definition, inputs: Sequence[Any], fixed: Fixed, mesh: DeviceMesh) -> _Strategy:
    whole = (Replicate(),) * mesh.ndim
    given = [
        _Given(x.dtype, x.shape, None if isinstance(x, Unread) else getattr(x, "placements", whole))
        for x in inputs
    ]
    return min(_strategies(op, given, fixed, mesh), key=lambda each: sum(each.costs))


def _stand_in(x: Unread, mesh: DeviceMesh, placements: _Placements) -> Tensor:
    shape, strides = torch.Size(x.shape), (0,) * len(x.shape)
    local_shape, _ = _engine.local_shape_and_offset(shape, mesh, placements, skip_offset=True)
    local = torch.empty(1, dtype=x.dtype, device=x.device)[0].expand(local_shape)
    return DTensor.from_local(local, mesh, placements, run_check=False, shape=shape, stride=strides)


def _rule_for_call(schema: Any) -> Any:
    _, mesh, strategies = _read(schema, schema.args_schema[1:])
    return _engine.strategies(
        [
            _in_their_terms(mesh, inputs, costs, tuple(_engine.spec(mesh, y) for y in outputs))
            for inputs, outputs, costs in strategies
        ]
    )


def _rule_for_into(schema: Any) -> Any:
    """The outputs come first among its arguments, and cannot be moved."""
    specs, mesh, strategies = _read(schema, schema.args_schema[2:])
    placed = [spec.placements for spec in specs[: len(strategies[0].outputs)]]
    fitting = [
        _in_their_terms(mesh, [*outputs, *inputs], [*[0.0] * len(outputs), *costs], None)
        for inputs, outputs, costs in strategies
        if outputs == placed
    ]
    if not fitting:  # Only a loaded program comes here without asking `fits`.
        raise UnsupportedError(f"into cannot give outputs that are placed as {placed}")
    return _engine.strategies(fitting)


def _read(schema: Any, arguments: Sequence[Any]) -> tuple[list[Any], DeviceMesh, list[_Strategy]]:
    """DTensor's description of each tensor, their mesh, and the strategies for the call."""
    specs = [each.strategies[0].output_spec for each in schema.args_strategy]
    op, (fixed, _), *_ = decode(*arguments)
    mesh = specs[0].mesh
    if others := [spec.mesh for spec in specs if spec.mesh != mesh]:
        raise UnsupportedError(
            f"{op.name}: the DTensors of a call must be on one mesh, but got {mesh} and {others[0]}"
        )
    given = [_Given(x.tensor_meta.dtype, x.shape, x.placements) for x in specs[-len(op.inputs) :]]
    return specs, mesh, _strategies(op, given, fixed, mesh)


def _in_their_terms(
    mesh: DeviceMesh, arguments: Sequence[_Placements], costs: Sequence[float], results: Any
) -> Any:
    return _engine.strategy(
        output_specs=results,
        input_specs=[_engine.spec(mesh, placements) for placements in arguments],
        redistribute_cost=[[cost] for cost in costs],
    )


def _strategies(
    op: Definition, given: Sequence[_Given], fixed: Fixed, mesh: DeviceMesh
) -> list[_Strategy]:
    """Symbols are replaced by their examples, with no guard.

    A cut that is right for those is right for every other value: all that it takes from a size is
    whether that is 1, and PyTorch never makes a symbol of a 1.
    """
    shapes = [tuple(map(private.example_of, x.shape)) for x in given]
    values = [private.example_of(value) for *_, value in fixed]
    if None in itertools.chain(values, *shapes):  # It depends on data.
        whole = (Replicate(),) * mesh.ndim
        return [_Strategy([whole] * len(given), [whole] * len(op.outputs), [0.0] * len(given))]
    given = [x._replace(shape=shape) for x, shape in zip(given, shapes, strict=True)]
    fixed = tuple((name, type(v), v) for (name, *_), v in zip(fixed, values, strict=True))
    return _strategies_for_sizes(op, tuple(given), fixed, mesh)


@functools.lru_cache(CACHE_SIZE)
def _strategies_for_sizes(
    op: Definition, given: tuple[_Given, ...], fixed: Fixed, mesh: DeviceMesh
) -> list[_Strategy]:
    """The first gathers everything."""
    device = torch.device(mesh.device_type)
    layouts = [
        Layout.dense(layout_of((x.dtype, (), (), device), label).dtype, x.shape)
        for x, label in zip(given, op.input_labels, strict=True)
    ]
    cuts = cuts_of(Call(op, layouts, fixed, Options()))
    uncut: _Placements = (Replicate(),) * (len(given) + len(op.outputs))
    ways = [[uncut, *_ways_along(dimension, cuts, given)] for dimension in range(mesh.ndim)]
    strategies = []
    for combination in itertools.product(*ways):
        placed = list(zip(*combination, strict=True))
        inputs, outputs = placed[: len(given)], placed[len(given) :]
        costs = [_cost(*each, mesh) for each in zip(given, layouts, inputs, strict=True)]
        strategies.append(_Strategy(inputs, outputs, costs))
    return strategies


def _ways_along(dimension: int, cuts: Sequence[Cut], given: Sequence[_Given]) -> list[_Placements]:
    """For each cut that an input already has along a dimension of the mesh, where each tensor goes.

    Any other cut would move every sharded input, which costs as much as gathering them.
    """
    placed = [(at, x.placements[dimension]) for at, x in enumerate(given) if x.placements]
    ways = (
        tuple(_placement(axis, model) for axis in cut.inputs + cut.outputs)
        for cut in cuts
        for at, model in placed
        if cut.inputs[at] != WHOLE and cut.inputs[at] == getattr(model, "dim", None)
    )
    return list(dict.fromkeys(ways))


def _placement(axis: int, model: Any) -> Placement:
    if axis == WHOLE:
        return Replicate()
    if axis == SUM:
        return Partial()
    # FSDP over tensor parallelism interleaves the shards. Any order will do if all tensors have it.
    if hasattr(model, "split_factor"):
        interleaved: Placement = type(model)(axis, split_factor=model.split_factor)
        return interleaved
    return Shard(axis)


def _cost(x: _Given, layout: Layout, wanted: _Placements, mesh: DeviceMesh) -> float:
    if x.placements is None or x.placements == wanted:
        return 0.0
    meta = _engine.meta(torch.Size(x.shape), layout.strides, x.dtype)
    specs = (_engine.spec(mesh, each, tensor_meta=meta) for each in (x.placements, wanted))
    return float(_engine.cost(*specs))


if _engine:
    # DTensor caches each choice, and every argument from the op's text on must be in the key.
    for _operator, _rule, _first in (
        (torch.ops.opgraft.call.default, _rule_for_call, 1),
        (torch.ops.opgraft.into.default, _rule_for_into, 2),
    ):
        _engine.register(_operator, _rule, _engine.schema_info(_first, needs_pytree=True))
