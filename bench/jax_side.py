"""`jax.jit` as a contestant, on the memory of the same PyTorch tensors as the others."""

from functools import partial

import jax
import jax.numpy as jnp
import torch

from bench import jax_clock, jax_formulas


def _reals_and_ints(outputs):
    arrays = jax.tree.leaves(outputs)
    reals = [y for y in arrays if jnp.issubdtype(y.dtype, jnp.floating)]
    return reals, [y for y in arrays if not jnp.issubdtype(y.dtype, jnp.floating)]


class JaxSide:
    def __init__(self, workload, inputs, wrt):
        formula = partial(getattr(jax_formulas, workload.op.name), **workload.attributes)
        jit = partial(jax.jit, compiler_options=workload.xla_options)

        def gradients(inputs, ints, cotangents):
            def of_wrt(chosen):
                given = (chosen.get(i, x) for i, x in enumerate(inputs))
                return _reals_and_ints(formula(*given, *ints))

            _, pull, _ = jax.vjp(of_wrt, {i: inputs[i] for i in wrt}, has_aux=True)
            (by_position,) = pull(cotangents)
            return [by_position[i] for i in wrt]

        self._inputs = [jnp.from_dlpack(x) for x in inputs]
        self._forward = jit(lambda inputs: _reals_and_ints(formula(*inputs)))
        # Recomputes the reals that it needs of the forward, so that XLA can fuse the two.
        self._backward = jit(gradients)

    def results(self, cotangents):
        reals, ints = self._forward(self._inputs)
        gradients = self._backward(self._inputs, ints, [*map(jnp.from_dlpack, cotangents)])
        return [torch.from_dlpack(x) for x in jax.block_until_ready([*reals, *gradients])]

    def time_once(self, cotangents):
        clock = jax_clock.on_gpu() if cotangents[0].is_cuda else jax_clock.on_host
        dy = jax.block_until_ready([*map(jnp.from_dlpack, cotangents)])
        forward, (_, ints) = clock(lambda: self._forward(self._inputs))
        backward, _ = clock(lambda: self._backward(self._inputs, ints, dy))
        return forward, backward
