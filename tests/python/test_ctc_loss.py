"""`ctc_loss` against PyTorch's, and against a sum over every path."""

import itertools
import math

import pytest
import torch
from torch.nn import functional

import opgraft as og
from compat_cases import assert_same_with_gradients, on_each_device, parameters
from opgraft.compat.torch import ctc_loss
from oracles import assert_close, assert_matches_formula
from sweeps import sweep


def by_every_path(log_probs, targets, input_lengths, target_lengths, blank=0):
    """A path spells what is left once its repeats are merged and its blanks dropped."""

    def loss(frames, target):
        paths = itertools.product(range(frames.shape[1]), repeat=len(frames))
        right = [p for p in paths if [c for c, _ in itertools.groupby(p) if c != blank] == target]
        return -frames[torch.arange(len(frames)), torch.tensor(right)].sum(1).logsumexp(0)

    rows = enumerate(zip(targets.tolist(), input_lengths, target_lengths, strict=True))
    return torch.stack([loss(log_probs[:t, b], row[:s]) for b, (row, t, s) in rows])


def utterances(dtype=torch.float64):
    """A repeated label, a short sequence, an empty target, and a target with only one path."""
    targets = torch.tensor([[1, 1, 2], [2, 1, -1], [99, 99, 99], [1, 2, 1]])
    lengths = torch.tensor([[5, 4, 2, 3], [3, 2, 0, 3]])
    return [torch.randn(5, 4, 3).to(dtype), targets, *lengths]


def on(device, inputs):
    first, *rest = (torch.as_tensor(x).to(device) for x in inputs)
    return first.requires_grad_(), *rest


@sweep(
    "dtype,order",
    [(torch.float64, 2), (torch.float32, 1), (torch.float16, 1), (torch.bfloat16, 1)],
    [(torch.float64, 2), (torch.float16, 1)],
)
def test_values_and_derivatives(backend, dtype, order):
    loss, *_ = assert_matches_formula(
        og.ops.ctc_loss, utterances(dtype), backend.device, None, order, formula=by_every_path
    )
    assert loss.dtype == torch.promote_types(dtype, torch.float32)


def test_a_long_sequence_does_not_underflow(backend):
    log_probs = torch.randn(400, 2, 30, dtype=torch.float64).log_softmax(-1)
    inputs = [log_probs, torch.randint(29, (2, 20)), *torch.tensor([[400, 333], [17, 20]])]
    loss, _ = assert_matches_formula(og.ops.ctc_loss, inputs, backend.device, {"blank": 29})
    assert math.exp(-loss.min().item()) == 0


@pytest.mark.parametrize(("zero_infinity", "impossible"), [(False, math.inf), (True, 0)])
def test_a_target_with_no_alignment_has_no_gradient(backend, zero_infinity, impossible):
    # A repeat needs a blank between; a label needs a frame; nothing needs none; and 3 paths of 4.
    coins = torch.full((2, 4, 2), math.log(0.5))
    inputs = on(backend.device, [coins, [[1, 1]] * 4, [2, 0, 0, 2], [2, 1, 0, 1]])
    loss = og.ops.ctc_loss(*inputs, zero_infinity=zero_infinity)
    assert loss.tolist() == pytest.approx([impossible, impossible, 0, -math.log(0.75)])
    (gradient,) = torch.autograd.grad(loss, inputs[0], torch.ones_like(loss))
    assert_close(gradient, [[[0, 0]] * 3 + [[-1 / 3, -2 / 3]]] * 2)


def test_forbidden_classes_and_padding_put_no_nan_into_the_gradient(backend):
    log_probs, *rest = utterances()
    log_probs[1, :2, 2] = -math.inf
    log_probs[4, 1:] = math.nan
    assert_matches_formula(
        og.ops.ctc_loss, [log_probs, *rest], backend.device, order=2, formula=by_every_path
    )


def test_wild_lengths_are_clamped(backend):
    log_probs, targets, *_ = utterances()
    wild = on(backend.device, [log_probs, targets, [2**62, 4, 2, 3], [2**62, 2, -(2**62), 3]])
    assert_close(og.ops.ctc_loss(*wild), by_every_path(log_probs, *utterances()[1:]))


def test_a_label_or_a_blank_that_is_no_class_is_an_error():
    log_probs, targets, *lengths = utterances()
    with pytest.raises(og.RangeError, match="index 3 is out of range for axis 2 of log_probs"):
        og.ops.ctc_loss(log_probs, targets + 1, *lengths)
    with pytest.raises(og.ArgumentError, match="blank must be one of the classes"):
        og.ops.ctc_loss(log_probs, targets, *lengths, blank=3)


_ROWS = torch.tensor([[1, 1, 2], [2, 1, 1], [1, 1, 1], [1, 2, 1]])

# The index of the logits, and the other arguments.
_CALLS = {
    "padded": (..., _ROWS, torch.tensor([5, 4, 2, 3]), torch.tensor([3, 2, 0, 3])),
    "concatenated": (..., torch.tensor([1, 1, 2, 2, 1, 1, 2]).int(), (5, 4, 2, 3), (3, 2, 0, 2)),
    "one sequence": ((slice(None), 0), _ROWS[0], torch.tensor(5), torch.tensor(3)),
    "no labels": (..., _ROWS[0, :0], [5, 4, 2, 3], [0, 0, 0, 0]),
    "too few frames": (..., _ROWS, [3, 4, 2, 3], [3, 2, 2, 3]),
}


@sweep("call", [(name,) for name in _CALLS], [("padded",), ("too few frames",)])
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_the_drop_in_is_pytorchs(backend, call, reduction):
    index, targets, *lengths = _CALLS[call]
    logits = torch.randn(5, 4, 3, dtype=torch.float64, device=backend.device, requires_grad=True)
    ours, theirs = (
        function(
            logits[index].log_softmax(-1), targets.to(logits.device), *lengths, 0, reduction, True
        )
        for function in (ctc_loss, functional.ctc_loss)
    )
    assert_same_with_gradients(ours, theirs, logits)


def test_the_drop_in_has_second_derivatives():
    with og.options(backend="reference"):
        assert torch.autograd.gradgradcheck(ctc_loss, on("cpu", utterances()), fast_mode=True)


def test_the_drop_in_has_pytorchs_signature():
    assert parameters(ctc_loss) == parameters(functional.ctc_loss)


@on_each_device
def test_under_autocast_the_drop_in_gives_f32_as_pytorch_does(device):
    log_probs, _, *lengths = on(device, utterances(torch.float16))
    with torch.autocast(device, torch.float16):
        ours = ctc_loss(log_probs, _ROWS.to(device), *lengths)
    # Some versions of PyTorch forget to widen it on a GPU.
    theirs = functional.ctc_loss(log_probs.float(), _ROWS.to(device), *lengths)
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"input_lengths": [5, 6, 5, 5]}, "input_lengths must be ints from 0 to 5, but one is 6"),
        (
            {"input_lengths": torch.ones(4)},
            "input_lengths must be ints from 0 to 5, but one is 1.0",
        ),
        (
            {"target_lengths": [1, 1, -1, 1]},
            "target_lengths must be ints from 0 to 3, but one is -1",
        ),
        ({"target_lengths": [1, 1]}, "target_lengths must hold 4 lengths, but holds 2"),
        ({"targets": _ROWS.flatten()}, "target_lengths add up to 8, but targets has 12"),
        ({"log_probs": torch.ones(5)}, r"log_probs must have 2 or 3 axes .* \[5\] and \[4, 3\]"),
        ({"reduction": "max"}, "reduction must be 'none', 'mean' or 'sum', but got 'max'"),
    ],
)
def test_the_drop_in_refuses_wrong_arguments(wrong, message):
    arguments = dict(zip(og.ops.ctc_loss.inputs, utterances(), strict=True))
    with pytest.raises(og.ArgumentError, match=message):
        ctc_loss(**arguments | wrong)
