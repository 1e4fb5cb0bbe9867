"""`rnnt_loss` against a sum over every path, and against torchaudio's."""

import itertools
import math

import pytest
import torch

import opgraft as og
from compat_cases import assert_same_with_gradients, on_each_device, parameters, torchaudio
from opgraft.compat.torchaudio import rnnt_loss
from oracles import assert_close, assert_matches_formula
from sweeps import sweep


def by_every_path(logits, targets, logit_lengths, target_lengths, blank=0, log_softmax=True):
    """A path is the frame at which each label is emitted. Each frame ends with a blank."""

    def loss(nodes, target):
        nodes, frames = nodes.log_softmax(-1) if log_softmax else nodes, range(len(nodes))
        paths = [
            sum(nodes[t, u, target[u]] for u, t in enumerate(when))
            + sum(nodes[t, sum(at <= t for at in when), blank] for t in frames)
            for when in itertools.combinations_with_replacement(frames, len(target))
        ]
        return -torch.stack(paths).logsumexp(0)

    rows = zip(logits, targets, logit_lengths, target_lengths, strict=True)
    return torch.stack([loss(nodes[:t, : u + 1], row[:u]) for nodes, row, t, u in rows])


def utterances(dtype=torch.float64):
    """A full lattice, a smaller one, an empty target, and a single frame."""
    targets = torch.tensor([[1, 1, 2], [3, 1, 0], [0, 0, 0], [2, 3, 1]], dtype=torch.int32)
    lengths = torch.tensor([[4, 3, 2, 1], [3, 2, 0, 3]], dtype=torch.int32)
    return [torch.randn(4, 4, 4, 5).to(dtype), targets, *lengths]


@sweep(
    "dtype,order,log_softmax",
    [
        *itertools.product([torch.float64], [2], [True, False]),
        *itertools.product([torch.float32, torch.float16, torch.bfloat16], [1], [True]),
    ],
    [(torch.float64, 2, True), (torch.float16, 1, True)],
)
def test_values_and_derivatives(backend, dtype, order, log_softmax):
    inputs, attributes = utterances(dtype), {"log_softmax": log_softmax}
    assert_matches_formula(
        og.ops.rnnt_loss, inputs, backend.device, attributes, order, formula=by_every_path
    )


def test_forbidden_classes_and_padding_put_no_nan_into_the_gradient(backend):
    logits, targets, *lengths = utterances()
    logits[0, 0, 0, 1] = -math.inf
    logits[1, 3] = logits[1, :, 3] = math.nan
    targets[2] = 99
    assert_matches_formula(
        og.ops.rnnt_loss, [logits, targets, *lengths], backend.device, formula=by_every_path
    )


def test_wild_lengths_are_clamped_and_no_frames_have_no_path(backend):
    inputs = utterances()
    wild = torch.tensor([[2**30, 3, 2, -5], [2**30, 2, -7, 3]], dtype=torch.int32)
    loss = og.ops.rnnt_loss(*(x.to(backend.device) for x in [*inputs[:2], *wild]))
    assert_close(loss[:3], by_every_path(*inputs)[:3])
    assert loss[3] == math.inf


@on_each_device
def test_the_drop_in_clamps_the_gradient_of_each_loss_before_it_is_weighed(device):
    logits, *rest = utterances()
    (unclamped,) = torch.autograd.grad(by_every_path(logits.requires_grad_(), *rest).sum(), logits)
    assert unclamped.abs().max() > 0.5
    mean = rnnt_loss(logits.to(device), *(x.to(device) for x in rest), blank=0, clamp=0.1)
    assert_close(mean, by_every_path(logits, *rest).mean())
    assert_close(torch.autograd.grad(mean, logits)[0], unclamped.clamp(-0.1, 0.1) / 4)


def test_the_drop_in_has_second_derivatives():
    logits, *rest = utterances()
    with og.options(backend="reference"):
        inputs = logits.requires_grad_(), *rest
        assert torch.autograd.gradgradcheck(rnnt_loss, inputs, fast_mode=True)


def test_the_drop_in_counts_the_blank_from_the_end_and_keeps_the_type():
    logits, *rest = utterances(torch.float16)
    with og.options(backend="reference"):
        total = rnnt_loss(logits, *rest, reduction="sum")
    assert total.dtype == torch.float16
    assert_close(total, by_every_path(logits.double(), *rest, blank=4).sum())


@pytest.mark.parametrize(
    "settings", [{}, {"clamp": 0.1, "reduction": "sum"}, {"fused_log_softmax": False}]
)
@on_each_device
def test_the_drop_in_is_torchaudios(device, settings):
    theirs = torchaudio().rnnt_loss
    assert parameters(rnnt_loss) == parameters(theirs)
    logits, *_ = inputs = utterances(torch.float32)
    logits.requires_grad_()
    ours = rnnt_loss(*(x.to(device) for x in inputs), **settings)
    # Theirs stays on the CPU, since its GPU kernel clamps only from below.
    assert_same_with_gradients(ours.cpu(), theirs(*inputs, **settings), logits)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"logits": torch.ones(4, 4, 5)}, r"logits must have 4 axes, but got shape \[4, 4, 5\]"),
        ({"logit_lengths": torch.full([4], 5)}, "logit_lengths must be ints from 0 to 4, but one"),
        (
            {"target_lengths": torch.full([4], 4)},
            "target_lengths must be ints from 0 to 3, but one",
        ),
        ({"blank": 5}, "blank must be one of the classes"),
    ],
)
def test_the_drop_in_refuses_wrong_arguments(wrong, message):
    arguments = dict(zip(og.ops.rnnt_loss.inputs, utterances(), strict=True))
    with pytest.raises(og.ArgumentError, match=message):
        rnnt_loss(**arguments | wrong)
