"""Times JAX as the other sides are timed: on a GPU, by events on its own stream, from a cold L2."""

import functools
import sys
import time

import jax
import jax.numpy as jnp
import torch

from bench import clocks
from bench.processes import describe_failure

# Fewer than the 32 computations that XLA lets the host queue.
_CALLS_A_BATCH = 20


def _waiting(call):
    return clocks.on_host(lambda: jax.block_until_ready(call()))


@jax.jit
def _keep_gpu_busy(v):
    """Some milliseconds of arithmetic, and next to no memory traffic."""
    return jnp.sin(v[:, None] * v[None, :]).sum()


@functools.cache
def _busy_work():
    work = functools.partial(_keep_gpu_busy, jnp.from_dlpack(torch.rand(45_000, device="cuda")))
    jax.block_until_ready(work())
    return work


def _compute_stream():
    """JAX shows its stream only to a callback."""
    from jax.experimental.buffer_callback import buffer_callback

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


def _by_events():
    stream = _compute_stream()
    clock, work = _on_stream(stream), _busy_work()
    seen = min(clock(work)[0] for _ in range(5))
    waited = min(_waiting(work)[0] for _ in range(5))
    if not 0.5 * waited < seen < 1.1 * waited:
        raise RuntimeError(f"events saw {seen:.2g} s of a computation that took {waited:.2g} s")

    # What XLA queues around any computation is not charged to it.
    x = torch.ones(1, device="cuda")
    trivial = functools.partial(jax.jit(jnp.negative), jnp.from_dlpack(x))
    theirs = clocks.time_of(trivial, clock, "cuda", 15)
    torchs = clocks.time_of(x.neg, clocks.OnStream(), "cuda", 15)
    excess = max(theirs - torchs, 0)
    print(
        f"JAX's clock: {seen * 1e6:.0f} µs by events, {waited * 1e6:.0f} µs by waiting; "
        f"a trivial call takes {theirs * 1e6:.1f} µs, and {torchs * 1e6:.1f} µs in PyTorch",
        file=sys.stderr,
    )

    def corrected(call):
        seconds, result = clock(call)
        return seconds - excess, result

    return corrected


def _by_batches(call):
    """What `call` adds to a queue that the host fills while the GPU is busy."""

    def batch(calls):
        last = _busy_work()()
        for _ in range(calls):
            last = call()
        return last

    seconds, result = _waiting(lambda: batch(_CALLS_A_BATCH))
    return (seconds - _waiting(lambda: batch(0))[0]) / _CALLS_A_BATCH, result


@functools.cache
def clock_for(device):
    """A clock, and what a reader must know of its times."""
    if device != "cuda":
        return _waiting, []
    try:
        return _by_events(), []
    except Exception as error:
        why = describe_failure("Timing JAX by events", error)
        return _by_batches, [f"JAX ran back to back with a warm L2, in its favour ({why})."]
