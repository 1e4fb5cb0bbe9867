"""The drop-ins, called by their own names."""

import math

import numpy as np
import pytest
import torch
import torchvision
from torch.testing import assert_close

import opgraft as og
from bench import torch_formulas
from compat_cases import assert_same_with_gradients, attention, on_each_device, parameters, scene
from opgraft.compat import mmcv, tin
from opgraft.compat import torchvision as vision
from opgraft.compat.torch import grid_sample
from oracles import random_points


@pytest.mark.parametrize("settings", [(3,), ((2, 3), 0.5, 2, True)])
@on_each_device
def test_roi_align_is_torchvisions(device, settings):
    x, per_image, table = scene(device)
    for boxes in per_image, table, table[:0]:
        ours = vision.roi_align(x, boxes, *settings)
        assert_same_with_gradients(ours, torchvision.ops.roi_align(x, boxes, *settings), x)


def test_the_output_is_contiguous_and_boxes_get_no_gradient():
    x, _, table = scene()
    pooled = vision.roi_align(x.to(memory_format=torch.channels_last), table.requires_grad_(), 3)
    pooled.sum().backward()
    assert pooled.is_contiguous()
    assert table.grad is None


def test_torchvisions_signatures_and_layer():
    ours, theirs = (library.RoIAlign((2, 3), 0.5, 2, True) for library in (vision, torchvision.ops))
    assert parameters(vision.roi_align) == parameters(torchvision.ops.roi_align)
    assert parameters(type(ours)) == parameters(type(theirs))
    assert parameters(ours.forward) == parameters(theirs.forward)
    assert repr(ours) == repr(theirs)
    x, per_image, _ = scene()
    assert_close(ours(x, per_image), theirs(x, per_image))


def test_mmcvs_roi_align_is_aligned_by_default_and_can_take_the_maximum():
    x, _, table = scene()
    average = torchvision.ops.roi_align(x, table, (2, 3), 0.5, 2, aligned=True)
    assert_close(mmcv.roi_align(x, table, (2, 3), 0.5, 2), average)
    assert_close(mmcv.RoIAlign((2, 3), 0.5, 2, "max", use_torchvision=True)(x, table), average)
    # With one sample in each of four times as many bins, torchvision shows every sample.
    samples = torchvision.ops.roi_align(x, table, 6, 0.5, 1, aligned=True)
    layer = mmcv.RoIAlign(3, spatial_scale=0.5, sampling_ratio=2, pool_mode="max")
    assert_close(layer(x, table), torch.nn.functional.max_pool2d(samples, 2))
    assert layer.output_size == (3, 3)


@pytest.mark.parametrize(
    ("boxes", "size", "message"),
    [
        (torch.ones(2, 4), 3, r"boxes must be a tensor \[K, 5\], but got shape \[2, 4\]"),
        ([torch.ones(2, 5)], 3, r"each item .* \[K, 4\], but got shape \[2, 5\]"),
        ([[0, 0, 1, 1]], 3, "but got list"),
        ([], 3, "a tensor for each image"),
        (torch.zeros(2, 5), (1, 2, 3), "output_size must be an int or a pair"),
    ],
)
def test_wrong_boxes_and_sizes(boxes, size, message):
    with pytest.raises(og.ArgumentError, match=message):
        vision.roi_align(torch.ones(1, 1, 4, 4), boxes, size)


@pytest.mark.parametrize(
    "shifter", [mmcv.tin_shift, mmcv.TINShift(), tin.ShiftFeatureFunc.apply, tin.ShiftFeatureFunc()]
)
def test_a_shift_goes_later_and_its_gradient_earlier(shifter):
    x = torch.tensor([[1.0, 10], [2, 20], [3, 30]]).view(1, 3, 2, 1).requires_grad_()
    y = shifter(x, torch.tensor([[1, -2]], dtype=torch.int32))
    y.backward(x)
    assert y.view(3, 2).tolist() == [[0, 30], [1, 0], [2, 0]]
    assert x.grad.view(3, 2).tolist() == [[2, 0], [3, 0], [0, 10]]


def test_linear_sampler_on_a_slice_of_the_channels():
    clips = torch.randn(2, 4, 8, 2, 3, requires_grad=True)
    bias = torch.tensor([[0.3, -1.6], [1.0, 2.5]], requires_grad=True)
    ours = tin.linear_sampler(clips[:, :, :4], bias)
    theirs = torch_formulas.interlace(clips[:, :, :4].flatten(3), bias).view(ours.shape)
    assert ours.shape == (2, 4, 4, 2, 3)
    assert ours.is_contiguous()
    assert_same_with_gradients(ours, theirs, (clips, bias))
    with pytest.raises(og.ArgumentError, match=r"must be \[N, T, C, H, W\]"):
        tin.linear_sampler(clips[0], bias)


@pytest.mark.filterwarnings("ignore:Default grid_sample")
@pytest.mark.parametrize(("axes", "settings"), [(2, ()), (3, ("nearest", "border", True))])
@on_each_device
def test_grid_sample_is_pytorchs(device, axes, settings):
    x, grid = torch.randn(2, 3, *[4] * axes), 2 * random_points([2] * (axes + 1), [4] * axes) - 1
    inputs = [each.to(device, torch.float64).requires_grad_() for each in (x, grid)]
    theirs = torch.nn.functional.grid_sample
    assert parameters(grid_sample) == parameters(theirs)
    assert_same_with_gradients(grid_sample(*inputs, *settings), theirs(*inputs, *settings), inputs)
    with pytest.raises(og.ArgumentError, match=r"4 or 5 axes, but got shape \[2, 3\]"):
        grid_sample(torch.ones(2, 3), grid)


@on_each_device
def test_mmcvs_deformable_attention(device):
    inputs, reals, right = attention(device)
    ours = mmcv.MultiScaleDeformableAttnFunction.apply(*inputs, 64)
    assert_same_with_gradients(ours, right, reals)


@pytest.mark.parametrize(
    "size", [np.array([2, 3]), torch.tensor([2, 3]), np.int64(3), (torch.tensor(2), np.int32(3))]
)
@pytest.mark.parametrize("scale", [torch.tensor(0.5), torch.tensor([0.5]), np.float32(0.5)])
def test_settings_may_be_arrays(size, scale):
    x, _, table = scene()
    theirs = torchvision.ops.roi_align(x, table, size, scale, np.int64(2), True)
    assert_close(vision.roi_align(x, table, size, scale, np.int64(2), True), theirs)
    assert_close(mmcv.RoIAlign(size, scale, np.int64(2))(x, table), theirs)


@pytest.mark.parametrize("roi_align", [torchvision.ops.roi_align, vision.roi_align, mmcv.roi_align])
def test_backward_runs_where_only_the_boxes_need_a_gradient(roi_align):
    x, _, table = scene()
    roi_align(x.detach(), table.requires_grad_(), 3).relu_().sum().backward()
    assert table.grad is None


def test_mmcvs_layer_takes_out_size_and_sample_num():
    layer = mmcv.RoIAlign(out_size=(2, 3), sample_num=2)
    assert (layer.output_size, layer.sampling_ratio) == ((2, 3), 2)
    with pytest.raises(og.ArgumentError, match="give output_size or out_size, but not both"):
        mmcv.RoIAlign(output_size=2, out_size=2)


def test_mmcvs_layer_takes_a_list_of_boxes_where_it_uses_torchvision():
    x, per_image, _ = scene()
    ours = mmcv.RoIAlign(3, use_torchvision=True)(x, per_image)
    assert_close(ours, torchvision.ops.roi_align(x, per_image, 3, aligned=True))


@on_each_device
def test_mmcvs_maximum_of_no_samples(device):
    # The values that mmcv's kernels start their search from.
    lowest = {"cpu": -10000, "cuda": torch.finfo(torch.float32).min}[device]
    table = torch.tensor([[0.0, 1, 1, 1, 3], [0, 1, 1, 3, 3]], device=device)
    pooled = mmcv.roi_align(torch.ones(1, 1, 4, 4, device=device), table, 1, pool_mode="max")
    assert pooled.flatten().tolist() == [lowest, 1]


def test_linear_sampler_widens_halves():
    clips, bias = torch.randn(2, 4, 4, 2, 3).bfloat16(), torch.rand(2, 2)
    theirs = torch_formulas.interlace(clips.flatten(3).float(), bias).view(clips.shape)
    assert_close(tin.linear_sampler(clips, bias), theirs)


@on_each_device
@pytest.mark.parametrize("grid_type", [torch.float32, torch.bfloat16])
def test_grid_sample_has_pytorchs_type_under_autocast(device, grid_type):
    x = torch.rand(2, 3, 4, 4, device=device).bfloat16()
    grid = torch.rand(2, 5, 5, 2, device=device).to(grid_type)
    with torch.autocast(device, torch.bfloat16):
        theirs = torch.nn.functional.grid_sample(x, grid, align_corners=False)
        assert_close(grid_sample(x, grid), theirs)


@on_each_device
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("axes", "mode"),
    [(2, "bilinear"), (2, "nearest"), (2, "bicubic"), (3, "bilinear"), (3, "nearest")],
)
def test_grid_sample_is_pytorchs_at_positions_that_are_not_finite(
    device, axes, mode, padding, aligned
):
    x = torch.rand(1, 2, *[4] * axes, device=device)
    grid = torch.full((4, axes), 0.1, device=device)
    grid[:3, 0] = torch.tensor([math.nan, math.inf, -math.inf])
    arguments = x, grid.view(*[1] * axes, 4, axes), mode, padding, aligned
    with torch.backends.cudnn.flags(enabled=False):  # It gives NaN where PyTorch's kernel gives 0.
        theirs = torch.nn.functional.grid_sample(*arguments)
    assert_close(grid_sample(*arguments), theirs, equal_nan=True)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_grid_sample_under_vmap_and_compile(mode):
    x, grids = torch.rand(1, 2, 4, 4), torch.rand(3, 1, 2, 2, 2)
    settings = mode, "reflection", False
    theirs = torch.stack([torch.nn.functional.grid_sample(x, each, *settings) for each in grids])
    assert_close(torch.vmap(lambda grid: grid_sample(x, grid, *settings))(grids), theirs)
    assert_close(torch.vmap(lambda x: grid_sample(x, grids[0], *settings))(x[None]), theirs[:1])
    compiled = torch.compile(grid_sample, fullgraph=True, backend="aot_eager")
    assert_close(compiled(x, grids[0], *settings), theirs[0])
