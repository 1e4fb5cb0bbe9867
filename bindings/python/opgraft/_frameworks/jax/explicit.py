"""Calls on arrays whose types say how they are sharded. Each is a `shard_map` of the op.

So derivatives run on the same pieces, and JAX's own rules give every tangent and cotangent the
type that it must have.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from ..._core.call import Attributes, Call, Fixed
from ..._core.cuts import cuts_of
from ..._core.definition import Definition
from ..._core.layout import Layout
from ..._core.options import Options
from ..._core.runner import CACHE_SIZE
from ..._core.shapes import Shapes
from .lowering import checked_words
from .mesh import Spec, is_sharded, mesh_of, on_shards, sharded_as_inputs, spec_of
from .outputs import awaited
from .primitive import Tensor, apply
from .split import Piece, split


def apply_to_shards(
    op: Definition, inputs: Sequence[Tensor], attributes: Attributes, options: Options
) -> Sequence[Any]:
    """As `apply`, for inputs that all have arrays, of which at least one is sharded."""
    layouts, arrays = zip(*inputs, strict=True)
    fixed, reals = attributes
    mesh = mesh_of(next(filter(is_sharded, arrays)))
    function = _function(op, layouts, tuple(map(spec_of, arrays)), mesh, fixed, options)
    if isinstance(lax.bitwise_not(False), jax.core.Tracer):  # A program is being traced.
        return function(arrays, reals)
    # One program serves every value of the real attributes.
    if isinstance(reals, tuple) and reals:
        reals = checked_words(op, layouts, attributes, options)
    run: Callable[[], Sequence[Any]] = functools.partial(_jitted(function), arrays, reals)
    with jax.transfer_guard_host_to_device("allow"):  # The words are no transfer of the user's.
        return awaited(run) if options.check_nan else run()


# The only array that is on the mesh's devices may be one that the op does not read.
_jitted = functools.lru_cache(CACHE_SIZE)(functools.partial(jax.jit, keep_unused=True))


@functools.lru_cache(CACHE_SIZE)
def _function(
    op: Definition,
    layouts: tuple[Layout, ...],
    specs: tuple[Spec, ...],
    mesh: Any,
    fixed: Fixed,
    options: Options,
) -> Callable[[Sequence[Any], Any], Sequence[Any]]:
    call = Call(op, layouts, fixed, options)
    outputs = call.infer()
    unknown = [None] * len(outputs)
    chosen = split(op, cuts_of(call), [*layouts, *outputs], [*specs, *unknown], mesh.shape)
    shapes = Shapes(op, [x.dtype for x in layouts], [x.shape for x in layouts], fixed)

    def function(arrays: Sequence[Any], reals: Any) -> Sequence[Any]:
        words = [] if isinstance(reals, tuple) else [reals]

        def on_each(*pieces: Any) -> Sequence[Any]:
            inputs = [Tensor(x.layout, y) for x, y in zip(chosen.inputs, pieces, strict=False)]
            results = apply(op, inputs, (fixed, pieces[-1] if words else reals), options)
            return list(map(_combined, chosen.outputs, results))

        taken = [each.spec for each in chosen.inputs] + [(None, None)] * len(words)
        given = [each.spec for each in chosen.outputs]
        results = on_shards(on_each, [*arrays, *words], taken, given)
        return sharded_as_inputs(op, shapes, arrays, results)

    return function


def _combined(piece: Piece, y: Any) -> Any:
    if piece.repeated:
        # Every device has the same values, but only a collective gives them a type that says so.
        y = jnp.where(lax.axis_index(piece.repeated) == 0, y, jnp.zeros_like(y))
    if not (names := piece.summed + piece.repeated):
        return y
    wide = jnp.float32 if y.dtype in (jnp.float16, jnp.bfloat16) else y.dtype
    return lax.psum(y.astype(wide), names).astype(y.dtype)  # type: ignore[no-untyped-call]
