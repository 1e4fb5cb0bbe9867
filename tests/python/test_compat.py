"""The drop-ins, and `patch`."""

import importlib.util
import inspect
import pickle
import subprocess
import sys
import textwrap

import pytest
import torch
import torchvision
from torch.testing import assert_close
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.rpn import AnchorGenerator

import opgraft as og
from bench import mask_rcnn, torch_formulas
from opgraft.compat import mmcv, patch, tin
from opgraft.compat import torchvision as vision
from opgraft.compat.torch import grid_sample
from oracles import random_points

BOXES = [[[1.2, 0.7, 17.3, 11.1], [-6.0, -3.0, 9.4, 30.0]], [], [[5.1, 5.2, 5.6, 5.9]]]


def launches_of(function):
    before = og.stats()["launches"]
    result = function()
    return og.stats()["launches"] - before, result


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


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


@pytest.mark.parametrize("settings", [(3,), ((2, 3), 0.5, 2, True)])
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


def parameters(function):
    return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]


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
def test_grid_sample_is_pytorchs(device, axes, settings):
    x, grid = torch.randn(2, 3, *[4] * axes), 2 * random_points([2] * (axes + 1), [4] * axes) - 1
    inputs = [each.to(device, torch.float64).requires_grad_() for each in (x, grid)]
    theirs = torch.nn.functional.grid_sample
    assert parameters(grid_sample) == parameters(theirs)
    assert_same_with_gradients(grid_sample(*inputs, *settings), theirs(*inputs, *settings), inputs)
    with pytest.raises(og.ArgumentError, match=r"4 or 5 axes, but got shape \[2, 3\]"):
        grid_sample(torch.ones(2, 3), grid)


def attention(device="cpu"):
    """The inputs of deformable attention, those that are real, and the right result."""
    shapes, start = torch.tensor([[3, 4], [2, 2]]), torch.tensor([0, 12])
    where = random_points((2, 5, 2, 2, 3), shapes.flip(1)[:, None])
    reals = torch.randn(2, 16, 2, 4), where, torch.rand(where.shape[:-1])
    value, *samples = reals = [x.to(device, torch.float64).requires_grad_() for x in reals]
    inputs = value, shapes.to(device), start.to(device), *samples
    return inputs, reals, torch_formulas.deform_attention(*inputs)


def test_mmcvs_deformable_attention(device):
    inputs, reals, right = attention(device)
    ours = mmcv.MultiScaleDeformableAttnFunction.apply(*inputs, 64)
    assert_same_with_gradients(ours, right, reals)


# ---- patch ---------------------------------------------------------------------------------------

MISSING = "def {}(*arguments): raise NotImplementedError"

# These cannot be installed without building their extensions, so only their names are here.
LIBRARIES = {
    "mmcv/ops/__init__": "from .roi_align import roi_align\nfrom .tin_shift import tin_shift",
    "mmcv/ops/roi_align": MISSING.format("roi_align"),
    "mmcv/ops/tin_shift": MISSING.format("tin_shift"),
    "mmcv/ops/multi_scale_deform_attn": "class MultiScaleDeformableAttnFunction: pass",
    "mmaction/models/backbones/resnet_tin": MISSING.format("linear_sampler"),
    "cuda_shift/rtc_wrap": "class ShiftFeatureFunc: pass",
    "ops/temporal_interlace": MISSING.format("linear_sampler"),
    "early": """
        from torchvision.ops import roi_align as pool
        from torch.nn.functional import grid_sample
        from mmcv.ops import roi_align, tin_shift
        from mmcv.ops.multi_scale_deform_attn import MultiScaleDeformableAttnFunction as Attention
        from mmaction.models.backbones.resnet_tin import linear_sampler as sampler
        from cuda_shift.rtc_wrap import ShiftFeatureFunc
        from ops.temporal_interlace import linear_sampler
    """,
    "late": """
        from torchvision.ops import roi_align
        from opgraft.compat.torchvision import roi_align as ours
    """,
    "MultiScaleDeformableAttention": MISSING.format("ms_deform_attn_forward"),
    "lazy": "raise AssertionError('a lazy module was loaded')",
}


@pytest.fixture
def libraries(tmp_path, monkeypatch):
    for name, source in LIBRARIES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module
    packages = {name.partition("/")[0] for name in LIBRARIES}
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]


def test_patch_reaches_imported_names_and_is_undone(libraries):
    early, (x, _, table) = libraries("early"), scene()
    clips, shift = torch.randn(1, 3, 2, 1, 1), torch.tensor([[1, -2]], dtype=torch.int32)
    layer, before = torchvision.ops.RoIAlign(3, 1.0, -1), dict(vars(early))
    calls = [
        lambda: layer(x, table),
        lambda: early.pool(x, table, 3),
        lambda: early.roi_align(x, table, 3, 1.0, 0, "avg", False),
        lambda: early.grid_sample(x, x[:, :, :, :2]),
        lambda: torch.nn.functional.grid_sample(x, x[:, :, :, :2], align_corners=False),
        lambda: early.Attention.apply(*attention()[0], 64),
        lambda: early.tin_shift(clips[..., 0], shift),
        lambda: early.ShiftFeatureFunc()(clips[..., 0], shift),
        lambda: early.sampler(clips, shift.float()),
        lambda: early.linear_sampler(clips, shift.float()),
    ]
    with patch():
        with patch():
            assert "aligned" in early.pool.__code__.co_varnames  # mmcv asks.
        assert all(launches_of(call)[0] for call in calls)
    assert vars(early) == before
    assert launches_of(calls[0])[0] == 0


def test_blocks_may_end_in_any_order():
    original = torch.nn.functional.grid_sample
    first, second = patch(), patch()
    first.__exit__(None, None, None)
    assert torch.nn.functional.grid_sample is not original
    second.__exit__(None, None, None)
    assert torch.nn.functional.grid_sample is original


def test_a_patched_function_is_pickled_as_the_original():
    with patch():
        saved = pickle.dumps((torch.nn.functional.grid_sample, torchvision.ops.roi_align))
    assert pickle.loads(saved) == (torch.nn.functional.grid_sample, torchvision.ops.roi_align)


def test_a_module_imported_under_patch_gets_the_original_afterwards(libraries):
    original = torchvision.ops.roi_align
    with patch():
        late = libraries("late")
        assert late.roi_align is not original
    assert (late.roi_align, late.ours) == (original, vision.roi_align)


def test_a_library_imported_under_patch_is_patched_until_the_end(libraries, tmp_path):
    finders, frames = list(sys.meta_path), torch.ones(1, 2, 1, 1)
    with patch(), patch():
        library = libraries("mmcv.ops")
        assert library.tin_shift(frames, [[1]]).flatten().tolist() == [0, 1]
        assert "def tin_shift" in sys.modules["mmcv.ops.tin_shift"].__loader__.get_source(None)
        (tmp_path / "cuda_shift" / "rtc_wrap.py").unlink()
        assert importlib.util.find_spec("cuda_shift.rtc_wrap") is None
    assert sys.meta_path == finders
    with pytest.raises(NotImplementedError):
        library.tin_shift(frames, [[1]])


def test_deformable_detrs_extension_can_be_imported(device):
    (inputs, reals, right), name = attention(device), "MultiScaleDeformableAttention"
    with patch():
        extension = importlib.import_module(name)
    assert importlib.util.find_spec(name) is None
    cotangent = torch.randn_like(right)
    forward, y = launches_of(lambda: extension.ms_deform_attn_forward(*inputs, 64))
    backward, ours = launches_of(lambda: extension.ms_deform_attn_backward(*inputs, cotangent, 64))
    assert min(forward, backward) > 0
    assert_close([y, *ours], [right, *torch.autograd.grad(right, reals, cotangent)])


def test_an_extension_that_is_loaded_is_patched_in_place(libraries):
    extension, (inputs, _, right) = libraries("MultiScaleDeformableAttention"), attention()
    with patch():
        assert_close(extension.ms_deform_attn_forward(*inputs, 64), right)
    with pytest.raises(NotImplementedError):
        extension.ms_deform_attn_forward(*inputs, 64)


def test_a_compiled_function_uses_the_patched_grid_sample():
    def warp(x):
        return torch.nn.functional.grid_sample(x, x[:, :, :, :2], align_corners=False)

    x, _, _ = scene()
    with patch():
        compiled = torch.compile(warp, fullgraph=True, backend="aot_eager")
        launches, ours = launches_of(lambda: compiled(x))
    assert launches > 0
    assert_close(ours, warp(x))


def test_patch_leaves_lazy_modules_unloaded(libraries):
    spec = importlib.util.find_spec("lazy")
    spec.loader = importlib.util.LazyLoader(spec.loader)
    sys.modules["lazy"] = lazy = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(lazy)
    with patch():
        pass
    with pytest.raises(AssertionError, match="was loaded"):
        vars(lazy)


def test_patch_as_a_call_lasts():
    # In a process of its own, since the other tests need PyTorch unpatched.
    script = """
        import opgraft as og
        og.compat.patch()
        import MultiScaleDeformableAttention, torch, torchvision
        torchvision.ops.RoIAlign(1, 1.0, 1)(torch.ones(1, 1, 1, 1), torch.zeros(1, 5))
        assert og.stats()["launches"] > 0
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True)


def test_mask_rcnn_has_the_same_losses_and_gradients(device):
    # In f64, so that no rounding moves a proposal across a threshold.
    resnet = torchvision.models.resnet.ResNet(torchvision.models.resnet.BasicBlock, [1] * 4)
    levels = {"layer1": "0", "layer2": "1"}
    model = MaskRCNN(
        BackboneWithFPN(resnet, levels, in_channels_list=[64, 128], out_channels=16),
        rpn_anchor_generator=AnchorGenerator([[16], [32], [64]], [[0.5, 1, 2]] * 3),
        num_classes=3,
        min_size=64,
        max_size=96,
        box_batch_size_per_image=8,
        box_positive_fraction=0.125,
    ).to(device, torch.float64)
    images, targets = mask_rcnn.random_batch(2, 64, 96, device, torch.float64)

    def step():
        torch.manual_seed(1)
        forward, losses = launches_of(lambda: model(images, targets))
        total, parameters = sum(losses.values()), list(model.parameters())
        backward, gradients = launches_of(lambda: torch.autograd.grad(total, parameters))
        return (forward, backward), (losses, gradients)

    launches, theirs = step()
    assert launches == (0, 0)
    with patch(), torch.autograd.profiler.profile() as profile:
        launches, ours = step()
    assert min(launches) >= 2  # The boxes' head and the masks'.
    called = {event.name for event in profile.function_events}
    assert "torchvision::nms" in called
    assert "torchvision::roi_align" not in called
    assert_close(ours, theirs)
