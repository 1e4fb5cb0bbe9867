"""The host's time for a tiny PyTorch call."""

from functools import partial

import torch

import opgraft as og
from bench import clocks
from bench.results import Figure

_CALLS = 200  # Few enough that a GPU's queue never makes the host wait.


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, a):
        ctx.save_for_backward(x, a)
        return torch.mul(x, a)

    @staticmethod
    def backward(ctx, cotangent):
        x, a = ctx.saved_tensors
        return cotangent * a, (cotangent * x).sum_to_size(a.shape)


def _time_of_a_call(function, x, a):
    def calls():
        for _ in range(_CALLS):
            function(x, a)

    clocks.wait_for(x.device.type)
    return (clocks.on_host(calls)[0] / _CALLS,)


def _compare(what, peer_name, peer, at_most, settings, requires_grad):
    x, a = (torch.rand(n, device=settings.device, requires_grad=requires_grad) for n in (1024, 1))
    torch.testing.assert_close(og.ops.scale(x, a), peer(x, a))
    sides = {"ours": og.ops.scale, "peer": peer}
    trials = {name: partial(_time_of_a_call, side, x, a) for name, side in sides.items()}
    (ours,), (theirs,) = clocks.in_turns(trials, settings.repeats).values()
    return Figure(what, ours, "µs", peer_name, theirs, at_most)


def host_time(settings):
    plain = "host time of a tiny call", "`torch.mul`", torch.mul, 1.5
    recording = "the same, recording for autograd", "an `autograd.Function`", _Multiply.apply, 1.25
    return [
        _compare(*plain, settings, requires_grad=False),
        _compare(*recording, settings, requires_grad=True),
    ]
