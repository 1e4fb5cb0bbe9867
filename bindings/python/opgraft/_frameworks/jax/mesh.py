"""Arrays on a mesh with explicit axes, whose types say how they are sharded.

XLA cannot split an op, so the primitive takes and gives whole arrays. Resharding around it is left
to JAX, whose own rules then give each tangent and cotangent the type that it must have.
"""

from collections.abc import Sequence
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec

from ..._core.definition import Definition
from ..._core.shapes import Shapes

Spec = tuple[Any, ...]
"""For each axis of an array, the mesh axes that it is cut along, or None."""

_reshard: Any = getattr(jax.sharding, "reshard", None)


def _sharding_of(array: Any) -> Any:
    return jax.typeof(array).sharding


def spec_of(array: Any) -> Spec:
    named = tuple(_sharding_of(array).spec) if _reshard else ()
    return (*named, *[None] * (array.ndim - len(named)))


def is_sharded(array: Any) -> bool:
    return any(spec_of(array))


def is_on_a_mesh(value: Any) -> bool:
    """`value` is the type of an array."""
    return bool(_reshard) and not value.sharding.mesh.empty


def resharded(array: Any, spec: Spec, model: Any) -> Any:
    """`array`, cut as `spec` says over the mesh that `model` is on."""
    if spec == spec_of(array):
        return array
    cuts = PartitionSpec(*spec)  # type: ignore[no-untyped-call]
    if not isinstance(array, jax.core.Tracer) and not isinstance(model, jax.core.Tracer):
        # Only this can bring an array from one device to a mesh.
        return jax.device_put(array, NamedSharding(model.sharding.mesh, cuts))
    return _reshard(array, NamedSharding(_sharding_of(model).mesh, cuts))


def gathered(array: Any) -> Any:
    return resharded(array, (None,) * array.ndim, array)


def sharded_as_inputs(
    op: Definition, shapes: Shapes, inputs: Sequence[Any], outputs: Sequence[Any]
) -> list[Any]:
    """Each output, cut along the axes that it shares with a sharded input."""
    model = next(filter(is_sharded, inputs))
    return [
        resharded(
            y, _spec_for(y.shape, _shared_axes(op, shapes, inputs, at, y.ndim), inputs), model
        )
        for at, y in enumerate(outputs)
    ]


def _spec_for(
    shape: tuple[int, ...], shared_axes: list[tuple[int, int, int]], inputs: Sequence[Any]
) -> Spec:
    spec: list[Any] = [None] * len(shape)
    used: set[Any] = set()
    for axis, source, source_axis in shared_axes:
        # The signature names one input for each size. Another of its shape counts as well.
        for array in (inputs[source], *inputs):
            if array.shape != inputs[source].shape or array.shape[source_axis] != shape[axis]:
                continue
            cut = spec_of(array)[source_axis]
            names = set(cut) if isinstance(cut, tuple) else {cut}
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
