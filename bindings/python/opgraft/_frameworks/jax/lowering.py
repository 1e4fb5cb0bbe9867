"""Runs the primitive, as a custom call of XLA's."""

import ctypes
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.extend
import jax.numpy as jnp
from jax.interpreters import mlir

from ..._core.call import Attributes
from ..._core.definition import Definition
from ..._core.layout import Layout
from ..._core.library import CData, ffi, forward_warnings, lib, text_of
from ..._core.options import Options
from ..._core.process import context
from ..._core.runner import CACHE_SIZE
from . import automatic
from .outputs import aliases_of, awaited, overwrites_of
from .primitive import Real, Site, dtype_of, primitive
from .reals import words_of

_TARGET = "opgraft"

# It has moved, and older versions have only the second.
_ffi: Any = getattr(jax, "ffi", None) or jax.extend.ffi  # type: ignore[attr-defined]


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


def _custom_call(device: int, site: Site, outputs: Sequence[Layout], *operands: Any) -> Any:
    call, workspace = site.call(outputs, overwrites_of(site.op)), ffi.new("size_t*")
    text = text_of(
        lib.og_xla_prepare, _context_for(device), site.op.handle, call.pointer, workspace
    )
    forward_warnings()
    results = [
        jax.core.ShapedArray(each.shape, dtype_of(each))
        for each in (*outputs, Layout.dense(lib.OG_U8, (workspace[0],)))
    ]
    read = [x for i, x in zip(site.operands, operands, strict=False) if site.op.inputs[i].is_read]
    words = operands[len(site.operands) :]
    target = _ffi.ffi_call(_TARGET, results, input_output_aliases=aliases_of(site.op))
    return target(*read, *words, call=text)[:-1]


def _bind_without_kept(*operands: Any, site: Site) -> Any:
    site, own = site.without_kept(operands)
    return primitive.bind(*own, site=site)


def _lower(device: int, ctx: Any, *operands: Any, site: Site) -> Any:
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
def _compiled(site: Site) -> Callable[..., Sequence[Any]]:
    return jax.jit(functools.partial(primitive.bind, site=site))


@functools.lru_cache(256)
def _check_reals(site: Site) -> None:
    """The handler checks each `require` too, but its error comes later, and as one of JAX's."""
    call, cpu = site.call(), context(lib.OG_DEVICE_CPU, 0)
    text_of(lib.og_xla_prepare, cpu, site.op.handle, call.pointer, ffi.NULL)


def checked_words(
    op: Definition, inputs: tuple[Layout, ...], attributes: Attributes, options: Options
) -> Any:
    fixed, reals = attributes
    _check_reals(Site(op, inputs, (), fixed, tuple(map(Real, reals)), options))
    return words_of(reals)


def _run_eagerly(*operands: Any, site: Site) -> Sequence[Any]:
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


_handler = ctypes.CFUNCTYPE(None)(int(ffi.cast("uintptr_t", lib.og_xla_handler)))

primitive.def_impl(_run_eagerly)
for _platform, _device in (("cpu", lib.OG_DEVICE_CPU), ("cuda", lib.OG_DEVICE_CUDA)):
    _xla_name = _platform.replace("cuda", "CUDA")
    _ffi.register_ffi_target(_TARGET, _ffi.pycapsule(_handler), platform=_xla_name)
    mlir.register_lowering(primitive, functools.partial(_lower, _device), platform=_platform)
