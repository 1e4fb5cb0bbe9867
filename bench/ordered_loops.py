"""Rows whose op has a `scan`: state-space models, prefix sums, filters, lattices and rays."""

from functools import partial

import torch

import opgraft as og
from bench.bars import OfRoof, OnCpu, OverOriginal, OverPeer
from bench.workloads import Workload, shrunk, uniform

_CUMSUM = og.op("""
op cumsum(x[..., T]) -> y like x { scan t < T { y[t] = (y[t - 1] ?? 0) + x[t] } }
""")

_COMPOSITE = og.op("""
op composite(density[R, S], step[R, S], colour[R, S, C]) -> pixel[R, C], opacity[R] {
  for r < R {
    var light = 1.0
    scan s < S {
      let alpha = 1 - exp(-density[r, s] * step[r, s])
      for c < C { pixel[r, c] += light * alpha * colour[r, s, c] }
      light = light * (1 - alpha)
      if light < 1e-4 { break }
    }
    opacity[r] = 1 - light
  }
}
""")

_ON_CPU = OnCpu(eager=1, compiled=0.9)


def _mamba_layer(shrink, dtype):
    """A layer of Mamba-130M as it is initialised. Its parameters stay in f32, as under autocast."""
    batch, length = shrunk(shrink, 8, 2048)
    channels, states = 1536, 16
    u, delta, z = (torch.randn(batch, channels, length, dtype=dtype) for _ in range(3))
    into, out_of = (torch.randn(batch, 1, states, length, dtype=dtype) for _ in range(2))
    decay = -torch.arange(1.0, states + 1).repeat(channels, 1)
    return u, delta, decay, into, out_of, torch.ones(channels), z, uniform(-7, -2, channels)


def _selective_scan(dtype, bar):
    return Workload(
        og.ops.selective_scan,
        partial(_mamba_layer, dtype=dtype),
        OverOriginal(bar, "mamba_ssm"),
        _ON_CPU,
        attributes={"delta_softplus": True},
        outputs=1,
        peers=("mamba_ssm", "eager"),
    )


def _cumsum(rows, length, bar):
    def inputs(shrink):
        return (torch.randn(shrunk(shrink, rows, length)),)

    return Workload(_CUMSUM, inputs, bar, _ON_CPU, linear=True, peers=("eager", "compile"))


def _audio(shrink):
    """A second of each channel, and a resonant filter whose poles have a radius of 0.9."""
    a, b = torch.tensor([[1.0, -1.6, 0.81], [0.05, 0.1, 0.05]])
    return torch.randn(shrunk(shrink, 256, 48000)), a, b


def _speech(shrink):
    batch, frames = shrunk(shrink, 32, 1000)
    labels = frames // 5
    log_probs = torch.randn(frames, batch, 1024).log_softmax(-1)
    lengths = (torch.full((batch,), length) for length in (frames, labels))
    return log_probs, torch.randint(1, 1024, (batch, labels)), *lengths


def _rays(shrink):
    """The fog is so thin that no ray stops early, which the peers could not do."""
    shape = (65536 // shrink, 192)
    return uniform(0, 8, *shape), uniform(0.5, 1.5, *shape) / shape[1], torch.rand(*shape, 3)


def _packed_rays(shrink):
    density, step, colour = _rays(shrink)
    start = density.shape[1] * torch.arange(len(density) + 1, dtype=torch.int32)
    return density.flatten(), step.flatten(), colour.flatten(0, 1), start


def _compositing(op, inputs):
    return Workload(
        op, inputs, OverPeer(1.3), _ON_CPU, constant=("step",), peers=("eager", "compile")
    )


ORDERED_LOOPS = {
    "selective-scan": _selective_scan(torch.float32, bar=1.5),
    "selective-scan-bf16": _selective_scan(torch.bfloat16, bar=1.2),
    "cumsum": _cumsum(4096, 16384, OfRoof(0.7)),
    "cumsum-long": _cumsum(1, 2**26, OverOriginal(1.2, "eager")),
    "biquad": Workload(
        og.ops.lfilter, _audio, OverOriginal(20, "torchaudio"), _ON_CPU, peers=("torchaudio",)
    ),
    "ctc": Workload(
        og.ops.ctc_loss,
        _speech,
        OverOriginal(1, "ctc_loss"),
        _ON_CPU,
        peers=("ctc_loss",),
        # Log-probabilities reach -6000, where f32 has three decimals, and a gradient is their exp.
        tolerance=0.02,
    ),
    "rays": _compositing(_COMPOSITE, _rays),
    "rays-packed": _compositing(og.ops.composite_rays, _packed_rays),
}
