"""`jax.jit` as a contestant, on the memory of the same PyTorch tensors as the others."""

import jax
import jax.numpy as jnp
import torch

from bench import clocks, jax_formulas

# Fewer than the 32 computations that XLA lets the host queue.
_CALLS_A_BATCH = 20


@jax.jit
def _keep_gpu_busy(v):
    """Some milliseconds of arithmetic, and next to no memory traffic."""
    return jnp.sin(v[:, None] * v[None, :]).sum()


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
        clock = _on_jax_stream if cotangent.is_cuda else _waiting
        dy = jnp.from_dlpack(cotangent)
        return (
            clock(lambda: self._forward(*self._inputs)),
            clock(lambda: self._backward(self._inputs, dy)),
        )


def _waiting(call):
    seconds, _ = clocks.on_host(lambda: jax.block_until_ready(call()))
    return seconds


def _on_jax_stream(call):
    """What `call` adds to a queue that the host fills while the GPU is busy.

    JAX offers no events on its stream. So its L2 stays warm, which is in its favour.
    """
    v = jnp.linspace(0, 1, 45_000)

    def batch(calls):
        last = _keep_gpu_busy(v)
        for _ in range(calls):
            last = call()
        return last

    jax.block_until_ready(batch(0))
    return (_waiting(lambda: batch(_CALLS_A_BATCH)) - _waiting(lambda: batch(0))) / _CALLS_A_BATCH
