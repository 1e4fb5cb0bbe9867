"""Inputs and checks for the tests of the drop-ins and of `patch`."""

import inspect
import warnings

import pytest
import torch
from torch.testing import assert_close

import opgraft as og
from bench import torch_formulas
from oracles import random_points

on_each_device = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
)

BOXES = [[[1.2, 0.7, 17.3, 11.1], [-6.0, -3.0, 9.4, 30.0]], [], [[5.1, 5.2, 5.6, 5.9]]]


def skip_unless_pytorch_can(call, what):
    try:
        call()
    except (RuntimeError, AttributeError):
        pytest.skip(f"this PyTorch lacks {what}")


def torchaudio():
    return pytest.importorskip("torchaudio.functional", reason="torchaudio is not installed")


def parameters(function):
    return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]


def launches_of(function):
    before = og.stats()["launches"]
    result = function()
    return og.stats()["launches"] - before, result


def scene(device="cpu"):
    """Features, and the same boxes as a list and as a table."""
    placement = {"dtype": torch.float64, "device": device}
    per_image = [torch.tensor(boxes, **placement).reshape(-1, 4) for boxes in BOXES]
    table = torch.tensor([[n, *box] for n, boxes in enumerate(BOXES) for box in boxes], **placement)
    return torch.randn(3, 2, 8, 10, **placement, requires_grad=True), per_image, table


def assert_same_with_gradients(ours, theirs, inputs):
    assert_close(ours, theirs)
    cotangent = torch.randn_like(ours)
    assert_close(*(torch.autograd.grad(y, inputs, cotangent) for y in (ours, theirs)))


def attention(device="cpu"):
    """The inputs of deformable attention, those that are real, and the right result."""
    shapes, start = torch.tensor([[3, 4], [2, 2]]), torch.tensor([0, 12])
    where = random_points((2, 5, 2, 2, 3), shapes.flip(1)[:, None])
    reals = torch.randn(2, 16, 2, 4), where, torch.rand(where.shape[:-1])
    value, *samples = reals = [x.to(device, torch.float64).requires_grad_() for x in reals]
    inputs = value, shapes.to(device), start.to(device), *samples
    return inputs, reals, torch_formulas.deform_attention(*inputs)


def outcome_of(function):
    """Its result or the type and text of its error, and the texts of its warnings."""
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            result = function()
        except Exception as error:
            result = type(error), str(error).partition("\n")[0]
    return result, [str(each.message) for each in warned if "grid_sample" in str(each.message)]


def assert_unchanged_by_patch(function, *, served, fails=False):
    """`served` is whether our kernels must do the work, and `fails` whether the original raises."""
    theirs, their_warnings = outcome_of(function)
    with og.compat.patch():
        launches, (ours, our_warnings) = launches_of(lambda: outcome_of(function))
    assert (isinstance(theirs, tuple) and isinstance(theirs[0], type)) == fails, theirs
    assert type(ours) is type(theirs), ours
    if fails:
        assert ours == theirs
    else:
        assert_close(ours, theirs, equal_nan=True, check_stride=True)
    assert our_warnings == their_warnings
    assert (launches > 0) == served
