"""Times JAX as the other sides are timed: on a GPU, by events on its own stream, from a cold L2."""

import functools
import time

import jax
import jax.numpy as jnp
import torch
from jax.experimental.buffer_callback import buffer_callback

from bench import clocks


def on_host(call):
    return clocks.on_host(lambda: jax.block_until_ready(call()))


@jax.jit
def _keep_gpu_busy(v):
    """Some milliseconds of arithmetic, and next to no memory traffic."""
    return jnp.sin(v[:, None] * v[None, :]).sum()


def _busy_work():
    work = functools.partial(_keep_gpu_busy, jnp.from_dlpack(torch.rand(45_000, device="cuda")))
    jax.block_until_ready(work())
    return work


def _compute_stream():
    """JAX shows its stream only to a callback."""
    handles = []
    ask = buffer_callback(
        lambda context, _: handles.append(context.stream), jax.ShapeDtypeStruct((1,), jnp.float32)
    )
    jax.block_until_ready(jax.jit(ask)())
    return torch.cuda.ExternalStream(handles[0])


def _on_stream(stream):
    clock = clocks.OnStream(stream)

    def queued(call):
        result = call()
        time.sleep(2e-4)  # In case another thread does the launching. The GPU is still asleep.
        return result

    return lambda call: clock(functools.partial(queued, call))


def _check_against_the_host(clock):
    """Other work on the GPU only lengthens a time, so this goes on until the shortest agree."""
    work, seen, waited = _busy_work(), [], []
    for _ in range(20):
        seen += [clock(work)[0] for _ in range(5)]
        waited += [on_host(work)[0] for _ in range(5)]
        if 0.2 < min(seen) / min(waited) < 1.1:
            return
    raise RuntimeError(f"events saw {min(seen):.2g} s of work that took {min(waited):.2g} s")


@functools.cache
def on_gpu():
    """Makes the clock, which needs the GPU to itself."""
    clock = _on_stream(_compute_stream())
    _check_against_the_host(clock)

    # What XLA queues around any computation is not charged to it.
    x = torch.ones(1, device="cuda")
    trivial = functools.partial(jax.jit(jnp.negative), jnp.from_dlpack(x))
    theirs = clocks.time_of(trivial, clock, "cuda", 15)
    torchs = clocks.time_of(x.neg, clocks.OnStream(), "cuda", 15)
    excess = max(theirs - torchs, 0)

    def corrected(call):
        seconds, result = clock(call)
        return seconds - excess, result

    return corrected
