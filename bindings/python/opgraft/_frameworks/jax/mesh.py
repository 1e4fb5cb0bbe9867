"""Arrays on a mesh with explicit axes, whose types say how they are sharded."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec

from ..._core.definition import Definition
from ..._core.shapes import Shapes

Spec = tuple[Any, ...]
"""For each axis of an array, the mesh axes that it is cut along, or None."""

Names = tuple[Any, ...]
"""Axes of a mesh, from the outermost."""

_reshard: Any = getattr(jax.sharding, "reshard", None)


def names_in(entry: Any) -> Names:
    """`entry` is what a `Spec` has for one axis."""
    return entry if isinstance(entry, tuple) else () if entry is None else (entry,)


def partition_spec(spec: Spec) -> PartitionSpec:
    return PartitionSpec(*spec)  # type: ignore[no-untyped-call]


def _sharding_of(array: Any) -> Any:
    return jax.typeof(array).sharding


def mesh_of(array: Any) -> Any:
    return _sharding_of(array).mesh


def spec_of(array: Any) -> Spec:
    named = tuple(_sharding_of(array).spec) if _reshard else ()
    return (*named, *[None] * (array.ndim - len(named)))


def is_sharded(array: Any) -> bool:
    return any(spec_of(array))


def is_on_a_mesh(value: Any) -> bool:
    """`value` is the type of an array."""
    return bool(_reshard) and not value.sharding.mesh.empty


def outside_any_mesh() -> contextlib.AbstractContextManager[Any]:
    use = getattr(jax.sharding, "use_abstract_mesh", None)
    return use(jax.sharding.AbstractMesh((), ())) if use else contextlib.nullcontext()


def resharded(array: Any, spec: Spec, model: Any) -> Any:
    """`array`, cut as `spec` says over the mesh that `model` is on."""
    if spec == spec_of(array):
        return array
    return _reshard(array, NamedSharding(mesh_of(model), partition_spec(spec)))


def on_shards(
    function: Callable[..., Sequence[Any]],
    arrays: Sequence[Any],
    taken: Sequence[Spec],
    given: Sequence[Spec],
) -> Sequence[Any]:
    """Runs `function` on the pieces that `taken` describes, and joins its results by `given`."""
    model = next(filter(is_sharded, arrays))
    moved = [resharded(array, spec, model) for array, spec in zip(arrays, taken, strict=True)]
    # The other axes stay as they are, since an outer vmap may be sharded along one.
    names = set().union(*map(_names_of, taken))
    if not names:
        return function(*moved)

    def on_each(*pieces: Any) -> tuple[Any, ...]:
        lacking = (tuple(sorted(names - _names_of(spec), key=str)) for spec in taken)
        return tuple(function(*map(_varying, pieces, lacking)))

    mesh = mesh_of(model)
    results: Sequence[Any] = jax.shard_map(
        # Inside another shard_map, JAX fails to lower a value that is saved for the gradient.
        jax.checkpoint(on_each) if mesh.manual_axes else on_each,
        mesh=mesh,
        axis_names=names,
        in_specs=tuple(map(partition_spec, taken)),
        out_specs=tuple(map(partition_spec, given)),
    )(*moved)
    return results


def _names_of(spec: Spec) -> set[Any]:
    return {name for entry in spec for name in names_in(entry)}


def _varying(piece: Any, names: Names) -> Any:
    """The primitive would see to this itself, but its way costs the gradient a second sum."""
    cast = getattr(jax.lax, "pcast", None)
    return cast(piece, names, to="varying") if cast and names else piece


def mapped_on_shards(
    function: Callable[..., Sequence[Any]], count: int, axes: Sequence[int | None], *arrays: Any
) -> Sequence[Any]:
    """`vmap` of a `function` with `count` results, on each device for its part of the axis."""
    mapped = [(x, at) for x, at in zip(arrays, axes, strict=True) if at is not None]
    cut = next(filter(None, (spec_of(x)[at] for x, at in mapped)))
    taken = [
        tuple(cut if axis == at else None for axis in range(x.ndim))
        for x, at in zip(arrays, axes, strict=True)
    ]
    return on_shards(jax.vmap(function, tuple(axes)), arrays, taken, [(cut,)] * count)


def sharded_as_inputs(
    op: Definition, shapes: Shapes, inputs: Sequence[Any], outputs: Sequence[Any]
) -> list[Any]:
    """Each output, cut also along any other axis that it shares with a sharded input.

    So a result has the same type whether or not the op had to gather, as a loop's state must.
    """
    model = next(filter(is_sharded, inputs))
    return [
        resharded(y, _spec_for(y, _shared_axes(op, shapes, inputs, at, y.ndim), inputs), model)
        for at, y in enumerate(outputs)
    ]


def _spec_for(output: Any, shared_axes: list[tuple[int, int, int]], inputs: Sequence[Any]) -> Spec:
    shape, spec = output.shape, list(spec_of(output))
    used = _names_of(spec_of(output))
    for axis, source, source_axis in shared_axes:
        # The signature names one input for each size. Another of its shape counts as well.
        for array in (inputs[source], *inputs):
            if array.shape != inputs[source].shape or array.shape[source_axis] != shape[axis]:
                continue
            cut = spec_of(array)[source_axis]
            names = set(names_in(cut))
            if cut and not spec[axis] and not names & used:
                spec[axis] = cut
                used |= names
    return tuple(spec)


def _shared_axes(
    op: Definition, shapes: Shapes, inputs: Sequence[Any], at: int, rank: int
) -> list[tuple[int, int, int]]:
    """An axis of output `at`, an input, and the axis of the input that it comes from."""
    leading = [array.ndim - each.rank for array, each in zip(inputs, op.inputs, strict=True)]
    output = op.outputs[at]
    count = rank - output.rank if output.like is None else leading[output.like]
    own = [
        (axis, *source)
        for axis, source in shapes.copied_axes(at).items()
        if axis >= count or output.like is not None
    ]
    # Any input may cut a leading axis, even that of an output which is `like` another.
    broadcast = [
        (count - back, source, number - back)
        for source, number in enumerate(leading)
        for back in range(1, min(number, count) + 1)
    ]
    return own + broadcast
