"""`jax.jit` as a contestant, on the memory of the same PyTorch tensors as the others."""

import jax
import jax.numpy as jnp
import torch

from bench import jax_clock, jax_formulas


class JaxSide:
    def __init__(self, name, inputs, wrt):
        formula = getattr(jax_formulas, name)

        def gradients(inputs, cotangent):
            def of_wrt(chosen):
                return formula(*(chosen.get(i, x) for i, x in enumerate(inputs)))

            _, pull = jax.vjp(of_wrt, {i: inputs[i] for i in wrt})
            (by_position,) = pull(cotangent)
            return [by_position[i] for i in wrt]

        self._inputs = [jnp.from_dlpack(x) for x in inputs]
        self._forward = jax.jit(formula)
        # Recomputes what it needs of the forward, so that XLA can fuse the two.
        self._backward = jax.jit(gradients)

    def results(self, cotangent):
        y = self._forward(*self._inputs)
        gradients = self._backward(self._inputs, jnp.from_dlpack(cotangent))
        return [torch.from_dlpack(x) for x in jax.block_until_ready([y, *gradients])]

    def time_once(self, cotangent):
        clock = jax_clock.on_gpu() if cotangent.is_cuda else jax_clock.on_host
        dy = jax.block_until_ready(jnp.from_dlpack(cotangent))
        forward, _ = clock(lambda: self._forward(*self._inputs))
        backward, _ = clock(lambda: self._backward(self._inputs, dy))
        return forward, backward
