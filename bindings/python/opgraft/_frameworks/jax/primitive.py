"""The one JAX primitive. Its rules bind derived ops, so any transformation can follow another."""

import ctypes
import dataclasses
import functools
import importlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.extend
import jax.numpy as jnp
from jax import lax
from jax.interpreters import ad, batching, mlir

from ..._core.batching import batching as plan_batch
from ..._core.call import Attributes, Call, Fixed
from ..._core.cuts import cuts_of
from ..._core.definition import Definition
from ..._core.layout import SPELLINGS, Layout
from ..._core.library import CData, ffi, forward_warnings, lib, text_of
from ..._core.options import Options
from ..._core.process import context
from ..._core.runner import CACHE_SIZE
from . import automatic
from .mesh import is_on_a_mesh, is_sharded, mapped_on_shards
from .outputs import aliases_of, as_jax_holds, awaited, overwrites_of
from .reals import words_of

_TARGET = "opgraft"

# Each has moved, and older versions have only the second.
_ffi: Any = getattr(jax, "ffi", None) or jax.extend.ffi  # type: ignore[attr-defined]
_type_of: Any = getattr(jax, "typeof", None) or jax.core.get_aval  # type: ignore[attr-defined]


class Tensor(NamedTuple):
    """An input of an op. Without its array it is only a layout, and JAX need not keep it alive."""

    layout: Layout
    array: Any = None


class _Real(float):
    """As a key of a cache, -0.0 is not 0.0."""

    __hash__ = float.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, float) and self.hex() == other.hex()


@dataclasses.dataclass(frozen=True)
class _Site:
    """All of a call but its arrays."""

    op: Definition
    inputs: tuple[Layout, ...]
    operands: tuple[int, ...]  # The inputs that have an array.
    fixed: Fixed
    reals: tuple[_Real, ...] | None  # None if their words are one more operand.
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

    def without_kept(self, operands: Sequence[Any]) -> tuple["_Site", Sequence[Any]]:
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
    numbers = tuple(map(_Real, reals)) if isinstance(reals, tuple) else None
    if numbers is None:
        arrays.append(reals)
    layouts, carried = (tuple(each.layout for each in group) for group in (inputs, kept))
    site = _Site(op, layouts, operands, fixed, numbers, options, carried)
    outputs: Sequence[Any] = _primitive.bind(*_varying_together(arrays), site=site)
    return outputs


def _dtype_of(layout: Layout) -> Any:
    return jnp.dtype(SPELLINGS[layout.dtype])


def _zeros(layout: Layout) -> Any:
    return jnp.zeros(layout.shape, _dtype_of(layout))


# ---- Types ---------------------------------------------------------------------------------------
# Under shard_map an array's type says over which mesh axes it varies. The names for that are
# private and change often, so these two leave it to public functions with the same needs.


def _varying_together(arrays: list[Any]) -> list[Any]:
    """Each array, as varying wherever any does. So a replicated one has its gradient summed."""
    mesh = getattr(jax.sharding, "get_abstract_mesh", lambda: None)()
    if len(arrays) < 2 or not getattr(mesh, "manual_axes", ()):
        return arrays
    flags = [lax.full_like(array, False, bool, ()) for array in arrays]
    if len(set(map(_type_of, flags))) == 1:
        return arrays
    first = functools.reduce(lax.bitwise_or, flags)
    return [lax.select(first, array, array) for array in arrays]


def _output_types(*operands: Any, site: _Site) -> Any:
    def zeros_like(*model: Any) -> list[Any]:
        return [
            lax.full_like(model[0], 0, _dtype_of(each), each.shape) if model else _zeros(each)
            for each in site.outputs()
        ]

    models = [each for each in operands if is_on_a_mesh(each)] or operands
    return jax.make_jaxpr(zeros_like)(*models[:1]).out_avals


def _register_replication_rules() -> None:
    """While shard_map was experimental, it asked each primitive instead of the types."""

    def replicated_over(mesh: Any, *operands: set[Any] | None, site: _Site) -> set[Any]:
        return set(mesh.axis_names).intersection(*(axes for axes in operands if axes is not None))

    shard_map = importlib.import_module("jax.experimental.shard_map")
    shard_map.register_check(_primitive)(replicated_over)
    shard_map.register_standard_rewrite(_primitive)


# ---- Running -------------------------------------------------------------------------------------


def _context_for(device: int) -> CData:
    """Null if the program is being exported for a GPU, and there is none."""
    if device == lib.OG_DEVICE_CPU:
        return context(device, 0)
    try:
        gpus = jax.local_devices(backend="gpu")
    except RuntimeError:
        return ffi.NULL
    # Opening them all lets og.check() wait for each.
    contexts = [context(device, gpu.local_hardware_id) for gpu in gpus]
    return contexts[0]


def _custom_call(device: int, site: _Site, outputs: Sequence[Layout], *operands: Any) -> Any:
    call, workspace = site.call(outputs, overwrites_of(site.op)), ffi.new("size_t*")
    text = text_of(
        lib.og_xla_prepare, _context_for(device), site.op.handle, call.pointer, workspace
    )
    forward_warnings()
    results = [
        jax.core.ShapedArray(each.shape, _dtype_of(each))
        for each in (*outputs, Layout.dense(lib.OG_U8, (workspace[0],)))
    ]
    read = [x for i, x in zip(site.operands, operands, strict=False) if site.op.inputs[i].is_read]
    words = operands[len(site.operands) :]
    target = _ffi.ffi_call(_TARGET, results, input_output_aliases=aliases_of(site.op))
    return target(*read, *words, call=text)[:-1]


def _bind_without_kept(*operands: Any, site: _Site) -> Any:
    site, own = site.without_kept(operands)
    return _primitive.bind(*own, site=site)


def _lower(device: int, ctx: Any, *operands: Any, site: _Site) -> Any:
    if site.kept:
        return mlir.lower_fun(_bind_without_kept)(ctx, *operands, site=site)
    if (on_devices := automatic.with_devices(ctx)) is None:
        whole = functools.partial(_custom_call, device, site, site.outputs())
        return mlir.lower_fun(whole, multiple_results=True)(ctx, *operands)

    def run(inputs: Sequence[Layout], outputs: Sequence[Layout], arrays: Sequence[Any]) -> Any:
        read = tuple(i for i, each in enumerate(site.op.inputs) if each.is_read)
        piece = dataclasses.replace(site, inputs=tuple(inputs), operands=read)
        return _custom_call(device, piece, outputs, *arrays)

    def on_each_device(*arrays: Any) -> Any:
        unread = {at for at, i in enumerate(site.operands) if not site.op.inputs[i].is_read}
        read = [x for at, x in enumerate(arrays) if at not in unread]
        key = repr((site.op.recipe, site.inputs, site.fixed, site.reals, site.options))
        return automatic.partitioned(on_devices, run, site.call(), site.outputs(), key, read)

    return mlir.lower_fun(on_each_device, multiple_results=True)(on_devices, *operands)


@functools.lru_cache(CACHE_SIZE)
def _compiled(site: _Site) -> Callable[..., Sequence[Any]]:
    return jax.jit(functools.partial(_primitive.bind, site=site))


@functools.lru_cache(256)
def _check_reals(site: _Site) -> None:
    """The handler checks each `require` too, but its error comes later, and as one of JAX's."""
    call, cpu = site.call(), context(lib.OG_DEVICE_CPU, 0)
    text_of(lib.og_xla_prepare, cpu, site.op.handle, call.pointer, ffi.NULL)


def checked_words(
    op: Definition, inputs: tuple[Layout, ...], attributes: Attributes, options: Options
) -> Any:
    fixed, reals = attributes
    _check_reals(_Site(op, inputs, (), fixed, tuple(map(_Real, reals)), options))
    return words_of(reals)


def _run_eagerly(*operands: Any, site: _Site) -> Sequence[Any]:
    if site.reals:
        _check_reals(site)
        operands, site = (*operands, words_of(site.reals)), dataclasses.replace(site, reals=None)
    if not (jax.debug_nans.value or jax.debug_infs.value):
        # The words come from the host, which is no transfer of the user's.
        with jax.disable_jit(False), jax.transfer_guard_host_to_device("allow"):
            run = functools.partial(_compiled(site), *operands)
            return awaited(run) if site.options.check_nan else run()

    # To find the source of a NaN, a jitted function runs its primitives again, and this is one.
    with jax.debug_nans(False), jax.debug_infs(False):
        outputs = _run_eagerly(*operands, site=site)
    checks = (("nan", jax.debug_nans, jnp.isnan), ("inf", jax.debug_infs, jnp.isinf))
    for name, output in site.op.real_outputs(list(zip(site.op.output_names, outputs, strict=True))):
        for kind, setting, is_invalid in checks:
            if setting.value and is_invalid(output).any():
                raise FloatingPointError(
                    f"invalid value ({kind}) encountered in output {name} of {site.op.name}"
                )
    return outputs


# ---- Transformations -----------------------------------------------------------------------------


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, site: _Site) -> tuple[Any, Any]:
    op, own, own_tangents = site.op, primals[len(site.kept) :], tangents[len(site.kept) :]
    moving = {
        op.input_names[i]: Tensor(site.inputs[i], tangent)
        for i, tangent in zip(site.operands, own_tangents, strict=False)
        if not isinstance(tangent, ad.Zero) and op.inputs[i].type == lib.OG_TYPE_REAL
    }
    wrt = tuple(moving)
    if not (wrt and True in op.output_is_real and any(moves := op.moved_by(wrt))):
        outputs = _primitive.bind(*primals, site=site)
        return outputs, list(map(_no_tangent, outputs))

    # Zeros for an output that stands still would meet the slopes of whatever reads it.
    moved = op.restricted(moves)
    forward = _for_gradient(site, op.movers_among(wrt)) if moved is op else op
    if forward is op:
        results = list(map(Tensor, site.outputs(), _primitive.bind(*primals, site=site)))
    else:
        layouts = dataclasses.replace(site, op=forward).outputs()
        results = list(map(Tensor, layouts, site.apply(forward, site.tensors(own), own)))
    outputs, kept = results[: len(op.outputs)], results[len(op.outputs) :]
    inputs = [*site.tensors(own), *op.discrete_outputs(outputs), *moving.values()]
    slopes = site.apply(moved.jvp(wrt), inputs, own, kept)
    by_name = dict(zip(moved.real_outputs(moved.output_names), slopes, strict=True))
    return [y.array for y in outputs], [
        by_name[name] if name in by_name else _no_tangent(y.array)
        for name, y in zip(op.output_names, outputs, strict=True)
    ]


def _for_gradient(site: _Site, wrt: tuple[str, ...]) -> Definition:
    """The op to run for a call that is differentiated. The rule cannot tell in which mode."""
    forward = site.op.for_gradient(wrt, site.options.deterministic)
    if forward is site.op or jax.device_count() == 1:
        return forward
    # XLA decides only later how to shard the call, and would gather what it could no longer cut.
    plainly, keeping = (
        {cut.inputs for cut in cuts_of(dataclasses.replace(site, op=op).call())}
        for op in (site.op, forward)
    )
    return forward if plainly <= keeping else site.op


def _no_tangent(array: Any) -> Any:
    return ad.Zero(_type_of(array).to_tangent_aval())


def _transpose(cotangents: Sequence[Any], *operands: Any, site: _Site) -> list[Any]:
    kept = list(map(Tensor, site.kept, operands))
    if any(isinstance(each.array, ad.UndefinedPrimal) for each in kept):
        kept = []
    return [None] * len(site.kept) + _gradients(cotangents, kept, *site.without_kept(operands))


def _gradients(
    cotangents: Sequence[Any], kept: Sequence[Tensor], site: _Site, operands: Sequence[Any]
) -> list[Any]:
    op = site.op
    inputs = site.tensors([None if isinstance(x, ad.UndefinedPrimal) else x for x in operands])
    linear = [i for i in site.operands if inputs[i].array is None]
    real = op.real_outputs(list(map(Tensor, site.outputs(), cotangents)))
    is_used = [not isinstance(cotangent.array, ad.Zero) for cotangent in real]
    if not (linear and any(is_used)):
        return [None] * len(operands)

    primal, wrt = op.tangent_of or (op, ())
    first_tangent = len(inputs) - len(wrt)
    if linear[0] >= first_tangent:
        # So `grad` runs the same kernels as in any other framework.
        used, names = primal.restricted(is_used), {i: wrt[i - first_tangent] for i in linear}
        inputs = inputs[:first_tangent]
    else:
        used, names = op.restricted(is_used), {i: op.input_names[i] for i in linear}
        if False in op.output_is_real:
            outputs = site.apply(op, inputs, operands)
            inputs += op.discrete_outputs(list(map(Tensor, site.outputs(), outputs)))
    by_name = {}
    if movers := used.movers_among(tuple(names.values())):
        inputs += itertools.compress(real, is_used)
        if kept and used is primal and movers == primal.movers_among(wrt):
            results = site.apply(used.resume(movers), [*inputs, *kept], operands)
        else:
            results = site.apply(used.vjp(movers), inputs, operands)
        by_name = dict(zip(movers, results, strict=True))
    gradients = [by_name.get(names[i]) if i in names else None for i in site.operands]
    return gradients + [None] * (site.reals is None)


def _batch(operands: Sequence[Any], axes: Sequence[int | None], *, site: _Site) -> tuple[Any, Any]:
    # The transpose of a batched jvp is not the op's vjp, so it has no use for kept values.
    axes, (site, operands) = axes[len(site.kept) :], site.without_kept(operands)
    if all(axis is None for axis in axes):
        return _primitive.bind(*operands, site=site), [None] * len(site.op.outputs)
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
def _batch_on_shards(site: _Site, axes: tuple[int | None, ...]) -> Callable[..., Sequence[Any]]:
    def one(*operands: Any) -> Any:
        return _primitive.bind(*_varying_together(list(operands)), site=site)

    return jax.jit(functools.partial(mapped_on_shards, one, len(site.op.outputs), axes))


@functools.lru_cache(CACHE_SIZE)
def _batch_in_a_loop(site: _Site, axes: tuple[int | None, ...]) -> Callable[..., Sequence[Any]]:
    """For real attributes that differ along the axis, of which a call has just one value."""

    def loop(*operands: Any) -> Any:
        def step(slices: dict[int, Any]) -> Any:
            return _primitive.bind(*map(slices.get, itertools.count(), operands), site=site)

        mapped = {
            i: jnp.moveaxis(operands[i], at, 0) for i, at in enumerate(axes) if at is not None
        }
        return lax.map(step, mapped)

    return jax.jit(loop)


def _batch_in_one_call(
    site: _Site, operands: Sequence[Any], axes: Sequence[int | None], size: int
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


_handler = ctypes.CFUNCTYPE(None)(int(ffi.cast("uintptr_t", lib.og_xla_handler)))

_primitive: Any = jax.extend.core.Primitive(_TARGET)
_primitive.multiple_results = True
_primitive.def_impl(_run_eagerly)
_primitive.def_abstract_eval(_output_types)
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _batch
if not hasattr(jax, "shard_map"):
    _register_replication_rules()
for _platform, _device in (("cpu", lib.OG_DEVICE_CPU), ("cuda", lib.OG_DEVICE_CUDA)):
    _xla_name = _platform.replace("cuda", "CUDA")
    _ffi.register_ffi_target(_TARGET, _ffi.pycapsule(_handler), platform=_xla_name)
    mlir.register_lowering(_primitive, functools.partial(_lower, _device), platform=_platform)
