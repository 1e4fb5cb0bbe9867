"""`deform_conv2d` and its drop-ins against torchvision."""

import inspect

import pytest
import torch
import torchvision

import opgraft as og
from opgraft.compat import torchvision as vision
from oracles import assert_close, assert_matches_formula
from sweeps import sweep

UNEVEN = {"stride": (2, 1), "padding": (1, 0), "dilation": (2, 1)}


def scene(groups=1, offset_groups=1, size=(5, 4), output=(3, 3)):
    shapes = [
        (2, 6, *size),
        (2, offset_groups * 12, *output),
        (6, 6 // groups, 3, 2),
        (6,),
        (2, offset_groups * 6, *output),
    ]
    return [torch.randn(shape, dtype=torch.float64) for shape in shapes]


@sweep(
    "groups,offset_groups,given",
    [(1, 1, 5), (2, 3, 5), (3, 2, 3)],
    [(2, 3, 5)],
)
def test_values_and_gradients(backend, groups, offset_groups, given):
    inputs = scene(groups, offset_groups, output=(2, 3))[:given]
    assert_matches_formula(og.ops.deform_conv2d, inputs, backend.device, UNEVEN)


def test_second_derivatives_match_finite_differences():
    inputs = [x[:1].clone().requires_grad_() for x in scene()[:2]] + [scene()[2].requires_grad_()]
    assert torch.autograd.gradgradcheck(og.ops.deform_conv2d, inputs, fast_mode=True)


@pytest.mark.parametrize(
    ("which", "shape", "message"),
    [
        (1, (2, 11, 3, 3), "two offsets for each tap"),
        (1, (2, 12, 3, 2), "the height and the width of the output"),
        (2, (4, 4, 3, 2), "groups must divide the channels"),
    ],
)
def test_shapes_that_do_not_fit(which, shape, message):
    inputs = scene()[:3]
    inputs[which] = torch.zeros(shape, dtype=torch.float64)
    with pytest.raises(og.ArgumentError, match=message):
        og.ops.deform_conv2d(*inputs)


def test_the_drop_ins_have_torchvisions_signatures_parameters_and_results():
    def defaults(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    layers = []
    for library in vision, torchvision.ops:
        torch.manual_seed(0)
        layers.append(library.DeformConv2d(6, 4, (3, 2), groups=2, **UNEVEN).double())
    ours, theirs = layers
    assert defaults(vision.deform_conv2d) == defaults(torchvision.ops.deform_conv2d)
    assert defaults(type(ours)) == defaults(type(theirs))
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-6, rtol=0)
    ours.load_state_dict(theirs.state_dict())
    x, offset, _, _, mask = scene(2, 3, output=(2, 3))
    assert_close(ours(x, offset, mask), theirs(x, offset, mask), torch.float64)


def launches_of(call):
    before = og.stats()["launches"]
    return call(), og.stats()["launches"] - before


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_patch_serves_training_also_at_the_whole_pixels_where_offsets_start(device):
    layer = torchvision.ops.DeformConv2d(6, 6, (3, 2), padding=1).to(device, torch.float64)
    x, offset, _, _, mask = (each.to(device) for each in scene(output=(5, 5)))
    inputs = [each.requires_grad_() for each in (x, offset.zero_(), mask)]

    def step():
        y = layer(*inputs)
        return y, torch.autograd.grad(y, [*inputs, *layer.parameters()], y)

    with og.compat.patch():
        ours, launches = launches_of(step)
    assert launches > 0
    torch.testing.assert_close(ours, step())


def test_patch_leaves_inference_and_errors_to_the_original():
    x, offset, weight = scene()[:3]
    with og.compat.patch():
        assert launches_of(lambda: torchvision.ops.deform_conv2d(x, offset, weight))[1] == 0
        with pytest.raises(RuntimeError, match="offset output dims"):
            torchvision.ops.deform_conv2d(x.requires_grad_(), offset, weight, stride=2)
