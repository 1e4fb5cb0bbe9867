"""The primitive's jvp rule, and its transpose."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.extend
from jax.interpreters import ad

from ..._core.cuts import cuts_of
from ..._core.definition import Definition
from ..._core.library import lib
from .primitive import Site, Tensor, primitive, type_of


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, site: Site) -> tuple[Any, Any]:
    op, own, own_tangents = site.op, primals[len(site.kept) :], tangents[len(site.kept) :]
    moving = {
        op.input_names[i]: Tensor(site.inputs[i], tangent)
        for i, tangent in zip(site.operands, own_tangents, strict=False)
        if not isinstance(tangent, ad.Zero) and op.inputs[i].type == lib.OG_TYPE_REAL
    }
    wrt = tuple(moving)
    if not (wrt and True in op.output_is_real and any(moves := op.moved_by(wrt))):
        outputs = primitive.bind(*primals, site=site)
        return outputs, list(map(_no_tangent, outputs))

    # Zeros for an output that stands still would meet the slopes of whatever reads it.
    moved = op.restricted(moves)
    forward = _for_gradient(site, op.movers_among(wrt)) if moved is op else op
    if forward is op:
        results = list(map(Tensor, site.outputs(), primitive.bind(*primals, site=site)))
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


def _for_gradient(site: Site, wrt: tuple[str, ...]) -> Definition:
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
    return ad.Zero(type_of(array).to_tangent_aval())


def _transpose(cotangents: Sequence[Any], *operands: Any, site: Site) -> list[Any]:
    kept = list(map(Tensor, site.kept, operands))
    if any(isinstance(each.array, ad.UndefinedPrimal) for each in kept):
        kept = []
    return [None] * len(site.kept) + _gradients(cotangents, kept, *site.without_kept(operands))


def _gradients(
    cotangents: Sequence[Any], kept: Sequence[Tensor], site: Site, operands: Sequence[Any]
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


ad.primitive_jvps[primitive] = _jvp
ad.primitive_transposes[primitive] = _transpose
