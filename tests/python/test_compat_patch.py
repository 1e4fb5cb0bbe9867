"""What `patch` reaches, and for how long."""

import copy
import functools
import importlib.util
import inspect
import pickle
import pkgutil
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
from compat_cases import attention, launches_of, on_each_device, scene
from opgraft.compat import patch

MISSING = "def {}: raise NotImplementedError('the original')"
FUNCTION = f"""
import torch
class {{}}(torch.autograd.Function):
    @staticmethod
    {MISSING.format("forward(ctx, *arguments)")}
"""

# These cannot be installed without building their extensions, so only their names are here.
LIBRARIES = {
    "mmcv/ops/__init__": "from .roi_align import roi_align\nfrom .tin_shift import tin_shift",
    "mmcv/ops/roi_align": FUNCTION.format("RoIAlignFunction")
    + "roi_align = RoIAlignFunction.apply",
    "mmcv/ops/tin_shift": FUNCTION.format("TINShiftFunction")
    + "tin_shift = TINShiftFunction.apply",
    "mmcv/ops/multi_scale_deform_attn": FUNCTION.format("MultiScaleDeformableAttnFunction"),
    "mmaction/models/backbones/resnet_tin": MISSING.format("linear_sampler(data, offset)"),
    "cuda_shift/rtc_wrap": FUNCTION.format("ShiftFeatureFunc"),
    "ops/temporal_interlace": f"""
        def decorated(function):
            return lambda *args, **kwargs: function(*args, **kwargs)
        @decorated
        {MISSING.format("linear_sampler(data, bias)")}
    """,
    "early": """
        from torchvision.ops import roi_align as pool
        from torch.nn.functional import grid_sample
        from mmcv.ops import roi_align, tin_shift
        from mmcv.ops.multi_scale_deform_attn import MultiScaleDeformableAttnFunction as Attention
        from mmaction.models.backbones.resnet_tin import linear_sampler as sampler
        from cuda_shift.rtc_wrap import ShiftFeatureFunc
        from ops.temporal_interlace import linear_sampler
    """,
    "MultiScaleDeformableAttention": MISSING.format("ms_deform_attn_forward(*arguments)"),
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
        lambda: early.grid_sample(x, x[:, :, :, :2], align_corners=True),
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


def test_what_is_not_served_reaches_each_kind_of_original(libraries):
    early, (x, _, table) = libraries("early"), scene("meta")
    clips, shift = torch.randn(1, 3, 2, 1, 1), torch.tensor([[1, -2, 0]], dtype=torch.int32)
    inputs = [each.to("meta") for each in attention()[0]]
    calls = [
        lambda: early.roi_align(x, table, 3),
        lambda: early.Attention.apply(*inputs, 64),
        lambda: libraries("MultiScaleDeformableAttention").ms_deform_attn_forward(*inputs, 64),
        lambda: early.tin_shift(clips[..., 0], shift),
        lambda: early.ShiftFeatureFunc.apply(clips[..., 0], shift),
        lambda: early.sampler(clips, shift.float()),
        lambda: early.linear_sampler(clips, bias=shift.float()),
    ]
    with patch():
        for call in calls:
            with pytest.raises(NotImplementedError, match="the original"):
                call()


def test_keywords_are_the_originals(libraries):
    early, clips, offset = libraries("early"), torch.randn(1, 3, 2, 1, 1), torch.rand(1, 2)
    with patch():
        ours = early.sampler(offset=offset, data=clips)
    assert_close(ours.flatten(3), torch_formulas.interlace(clips.flatten(3), offset))


def test_a_subclass_of_a_function_keeps_its_own_forward(libraries):
    class Doubling(libraries("early").Attention):
        @staticmethod
        def forward(ctx, value, *others):
            return 2 * value

    inputs = attention()[0]
    with patch():
        assert_close(Doubling.apply(*inputs, 64), 2 * inputs[0])


def test_a_function_is_reached_wherever_it_is_kept_until_the_last_block_ends():
    x, _, table = scene()
    kept = functools.partial(torchvision.ops.roi_align, x, table, 3)
    first, second = patch(), patch()
    with second:
        first.__exit__(None, None, None)
        assert launches_of(kept)[0] > 0
        kept_meanwhile = functools.partial(torchvision.ops.roi_align, x, table, 3)
    assert launches_of(kept)[0] == launches_of(kept_meanwhile)[0] == 0


@pytest.mark.parametrize("name", ["torch.nn.functional:grid_sample", "torchvision.ops:roi_align"])
def test_a_patched_function_looks_like_the_original(name):
    def looks():
        function = pkgutil.resolve_name(name)
        readers = copy.deepcopy, inspect.signature, inspect.getfullargspec, inspect.getsource
        return [read(function) for read in (*readers, inspect.getdoc, inspect.getfile)]

    before, attributes = looks(), dict(vars(pkgutil.resolve_name(name)))
    with patch():
        assert looks() == before
    assert vars(pkgutil.resolve_name(name)) == attributes


def test_a_failing_back_end_leaves_the_call_to_the_original(monkeypatch):
    def fail(*args, **kwargs):
        raise og.BackendError("NVRTC is missing")

    x, _, table = scene()
    theirs = torchvision.ops.roi_align(x, table, 3)
    monkeypatch.setattr(og.ops, "roi_align", fail)
    with patch(), pytest.warns(RuntimeWarning, match="to the original: NVRTC is missing"):
        assert_close(torchvision.ops.roi_align(x, table, 3), theirs)


def test_a_patched_function_is_pickled_as_the_original():
    with patch():
        saved = pickle.dumps((torch.nn.functional.grid_sample, torchvision.ops.roi_align))
    assert pickle.loads(saved) == (torch.nn.functional.grid_sample, torchvision.ops.roi_align)


def test_a_library_imported_under_patch_is_patched_until_the_end(libraries, tmp_path):
    finders, frames, shift = list(sys.meta_path), torch.ones(1, 2, 1, 1), torch.tensor([[1]])
    with patch(), patch():
        library = libraries("mmcv.ops")
        kept = library.tin_shift
        assert kept(frames, shift).flatten().tolist() == [0, 1]
        assert pickle.loads(pickle.dumps(kept)) is kept
        assert "tin_shift =" in sys.modules["mmcv.ops.tin_shift"].__loader__.get_source(None)
        (tmp_path / "cuda_shift" / "rtc_wrap.py").unlink()
        assert importlib.util.find_spec("cuda_shift.rtc_wrap") is None
    assert sys.meta_path == finders
    for tin_shift in library.tin_shift, kept:
        with pytest.raises(NotImplementedError, match="the original"):
            tin_shift(frames, shift)


@on_each_device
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
    with pytest.raises(NotImplementedError, match="the original"):
        extension.ms_deform_attn_forward(*inputs, 64)


def test_an_extension_that_does_not_load_is_replaced(libraries, tmp_path):
    (tmp_path / "MultiScaleDeformableAttention.py").write_text("raise ImportError('no symbol')")
    inputs, _, right = attention()
    with patch():
        extension = libraries("MultiScaleDeformableAttention")
    assert_close(extension.ms_deform_attn_forward(*inputs, 64), right)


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


@on_each_device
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
