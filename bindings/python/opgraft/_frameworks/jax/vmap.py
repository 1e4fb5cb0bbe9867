"""The primitive's batching rule."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.extend
import jax.numpy as jnp
from jax import lax
from jax.interpreters import batching

from ..._core.batching import batching as plan_batch
from ..._core.layout import Layout
from ..._core.runner import CACHE_SIZE
from .mesh import is_sharded, mapped_on_shards
from .primitive import Site, Tensor, primitive, varying_together


def _batch(operands: Sequence[Any], axes: Sequence[int | None], *, site: Site) -> tuple[Any, Any]:
    # The transpose of a batched jvp is not the op's vjp, so it has no use for kept values.
    axes, (site, operands) = axes[len(site.kept) :], site.without_kept(operands)
    if all(axis is None for axis in axes):
        return primitive.bind(*operands, site=site), [None] * len(site.op.outputs)
    # Only the mapped axis can be sharded here: any other has been cut or gathered by now.
    if any(map(is_sharded, operands)):
        outputs = _batch_on_shards(site, tuple(axes))(*operands)
    elif site.reals is None and axes[-1] is not None:
        outputs = _batch_in_a_loop(site, tuple(axes))(*operands)
    else:
        size = next(x.shape[at] for x, at in zip(operands, axes, strict=True) if at is not None)
        return _batch_in_one_call(site, operands, axes, size)
    return outputs, [0] * len(outputs)


@functools.lru_cache(CACHE_SIZE)
def _batch_on_shards(site: Site, axes: tuple[int | None, ...]) -> Callable[..., Sequence[Any]]:
    def one(*operands: Any) -> Any:
        return primitive.bind(*varying_together(list(operands)), site=site)

    return jax.jit(functools.partial(mapped_on_shards, one, len(site.op.outputs), axes))


@functools.lru_cache(CACHE_SIZE)
def _batch_in_a_loop(site: Site, axes: tuple[int | None, ...]) -> Callable[..., Sequence[Any]]:
    """For real attributes that differ along the axis, of which a call has just one value."""

    def loop(*operands: Any) -> Any:
        def step(slices: dict[int, Any]) -> Any:
            return primitive.bind(*map(slices.get, itertools.count(), operands), site=site)

        mapped = {
            i: jnp.moveaxis(operands[i], at, 0) for i, at in enumerate(axes) if at is not None
        }
        return lax.map(step, mapped)

    return jax.jit(loop)


def _batch_in_one_call(
    site: Site, operands: Sequence[Any], axes: Sequence[int | None], size: int
) -> tuple[Sequence[Any], Sequence[int]]:
    axis_of = dict(zip(site.operands, axes, strict=False))
    has_axis = [axis_of.get(i) is not None for i in range(len(site.inputs))]
    plan = plan_batch(site.op, [len(each.shape) for each in site.inputs], has_axis)

    def batched(i: int, tensor: Tensor) -> Tensor:
        (dtype, shape, _), array = tensor
        if (wanted := plan.input_axes[i]) is None:
            return tensor
        layout = Layout.dense(dtype, (*shape[:wanted], size, *shape[wanted:]))
        if (axis := axis_of.get(i)) is not None:
            array = jnp.moveaxis(array, axis, wanted)
        elif array is not None:
            array = jnp.broadcast_to(jnp.expand_dims(array, wanted), layout.shape)
        return Tensor(layout, array)

    inputs = [batched(i, tensor) for i, tensor in enumerate(site.tensors(operands))]
    return site.apply(plan.op, inputs, operands), plan.output_axes


batching.primitive_batchers[primitive] = _batch
