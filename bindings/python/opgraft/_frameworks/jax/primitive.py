"""The one JAX primitive, and the types of its results.

Its rules bind derived ops, so any transformation can follow another. They are in `lowering`,
`derivatives` and `vmap`, which register them.
"""

import dataclasses
import functools
import importlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.extend
import jax.numpy as jnp
from jax import lax

from ..._core.call import Attributes, Call, Fixed
from ..._core.definition import Definition
from ..._core.layout import SPELLINGS, Layout
from ..._core.options import Options
from .mesh import is_on_a_mesh
from .outputs import as_jax_holds

# It has moved, and older versions have only the second.
type_of: Any = getattr(jax, "typeof", None) or jax.core.get_aval  # type: ignore[attr-defined]


class Tensor(NamedTuple):
    """An input of an op. Without its array it is only a layout, and JAX need not keep it alive."""

    layout: Layout
    array: Any = None


class Real(float):
    """As a key of a cache, -0.0 is not 0.0."""

    __hash__ = float.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, float) and self.hex() == other.hex()


@dataclasses.dataclass(frozen=True)
class Site:
    """All of a call but its arrays."""

    op: Definition
    inputs: tuple[Layout, ...]
    operands: tuple[int, ...]  # The inputs that have an array.
    fixed: Fixed
    reals: tuple[Real, ...] | None  # None if their words are one more operand.
    options: Options
    kept: tuple[Layout, ...] = ()
    """Operands before all others, which a call of a jvp carries for its transpose to read."""

    def __repr__(self) -> str:
        return self.op.name

    def tensors(self, arrays: Sequence[Any]) -> list[Tensor]:
        given = dict(zip(self.operands, arrays, strict=False))
        return [Tensor(layout, given.get(i)) for i, layout in enumerate(self.inputs)]

    def call(self, outputs: Sequence[Layout] = (), overwrites: Sequence[int] = ()) -> Call:
        reals = zip(self.op.real_defaults, self.reals or (), strict=False)
        named = [(name, float, real) for name, real in reals]
        return Call(self.op, self.inputs, (*self.fixed, *named), self.options, outputs, overwrites)

    def outputs(self) -> list[Layout]:
        return as_jax_holds(self.op, self.call().infer())

    def without_kept(self, operands: Sequence[Any]) -> tuple["Site", Sequence[Any]]:
        return dataclasses.replace(self, kept=()), operands[len(self.kept) :]

    def apply(
        self,
        op: Definition,
        inputs: Sequence[Tensor],
        operands: Sequence[Any],
        kept: Sequence[Tensor] = (),
    ) -> Sequence[Any]:
        """Runs a derived op with the attributes of the call that has these `operands`."""
        reals = operands[-1] if self.reals is None else self.reals
        return apply(op, inputs, (self.fixed, reals), self.options, kept)


def apply(
    op: Definition,
    inputs: Sequence[Tensor],
    attributes: Attributes,
    options: Options,
    kept: Sequence[Tensor] = (),
) -> Sequence[Any]:
    """Runs `op`. An input that it reads, and that has no array, is zero.

    The real attributes are numbers, or the array of their words.
    """
    needed = [each.is_read for each in op.inputs]
    if op.tangent_of:
        # The transpose of this call will run the gradient, which has only these arrays.
        primal, wrt = op.tangent_of
        for i, each in enumerate(primal.vjp(wrt).inputs[: len(op.inputs) - len(wrt)]):
            needed[i] |= each.is_read
    if op.takes_kept_values:
        # Its derivatives compute those again, from inputs that it may not read itself.
        needed = [need or x.array is not None for need, x in zip(needed, inputs, strict=True)]
    operands = tuple(i for i in range(len(inputs)) if needed[i])
    arrays = [each.array for each in kept] + [
        _zeros(inputs[i].layout) if inputs[i].array is None else inputs[i].array for i in operands
    ]
    fixed, reals = attributes
    numbers = tuple(map(Real, reals)) if isinstance(reals, tuple) else None
    if numbers is None:
        arrays.append(reals)
    layouts, carried = (tuple(each.layout for each in group) for group in (inputs, kept))
    site = Site(op, layouts, operands, fixed, numbers, options, carried)
    outputs: Sequence[Any] = primitive.bind(*varying_together(arrays), site=site)
    return outputs


def dtype_of(layout: Layout) -> Any:
    return jnp.dtype(SPELLINGS[layout.dtype])


def _zeros(layout: Layout) -> Any:
    return jnp.zeros(layout.shape, dtype_of(layout))


# ---- Types ---------------------------------------------------------------------------------------
# Under shard_map an array's type says over which mesh axes it varies. The names for that are
# private and change often, so these two leave it to public functions with the same needs.


def varying_together(arrays: list[Any]) -> list[Any]:
    """Each array, as varying wherever any does. So a replicated one has its gradient summed."""
    mesh = getattr(jax.sharding, "get_abstract_mesh", lambda: None)()
    if len(arrays) < 2 or not getattr(mesh, "manual_axes", ()):
        return arrays
    flags = [lax.full_like(array, False, bool, ()) for array in arrays]
    if len(set(map(type_of, flags))) == 1:
        return arrays
    first = functools.reduce(lax.bitwise_or, flags)
    return [lax.select(first, array, array) for array in arrays]


def _output_types(*operands: Any, site: Site) -> Any:
    def zeros_like(*model: Any) -> list[Any]:
        return [
            lax.full_like(model[0], 0, dtype_of(each), each.shape) if model else _zeros(each)
            for each in site.outputs()
        ]

    models = [each for each in operands if is_on_a_mesh(each)] or operands
    return jax.make_jaxpr(zeros_like)(*models[:1]).out_avals


def _register_replication_rules() -> None:
    """While shard_map was experimental, it asked each primitive instead of the types."""

    def replicated_over(mesh: Any, *operands: set[Any] | None, site: Site) -> set[Any]:
        return set(mesh.axis_names).intersection(*(axes for axes in operands if axes is not None))

    shard_map = importlib.import_module("jax.experimental.shard_map")
    shard_map.register_check(primitive)(replicated_over)
    shard_map.register_standard_rewrite(primitive)


primitive: Any = jax.extend.core.Primitive("opgraft")
primitive.multiple_results = True
primitive.def_abstract_eval(_output_types)
if not hasattr(jax, "shard_map"):
    _register_replication_rules()
