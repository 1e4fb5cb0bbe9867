"""Under `patch`, a call gives what it gave without: its result, type, warning or error."""

import contextlib
import math

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.nn.functional import grid_sample
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torchvision.ops import roi_align

from compat_cases import assert_unchanged_by_patch, on_each_device, skip_unless_pytorch_can
from opgraft.compat import patch

_random = torch.Generator().manual_seed(0)
X = torch.rand(2, 3, 6, 7, generator=_random)
GRID = 2.4 * torch.rand(2, 4, 5, 2, generator=_random) - 1.2
VOLUME_GRID = torch.rand(1, 2, 2, 2, 3, generator=_random)
TABLE = torch.tensor([[0, 0.5, 1, 5, 4.5], [1, 2, 0, 6.5, 3]])


def warp(x=X, grid=GRID, *settings):
    return grid_sample(x, grid, *settings, align_corners=False)


def pool(x=X, boxes=TABLE, size=2, *settings):
    return roi_align(x, boxes, size, *settings)


def quantized(x):
    return torch.quantize_per_tensor(x, 0.5, 0, torch.quint8)


def with_first(tensor, value):
    changed = tensor.clone()
    changed.view(-1)[1] = value
    return changed


class Tagged(torch.Tensor):
    pass


def under(context, call):
    with context:
        return call()


SERVED = {
    "keywords of grid_sample": lambda: grid_sample(grid=GRID, input=X, align_corners=True),
    "keywords of roi_align": lambda: roi_align(output_size=2, boxes=TABLE, input=X, aligned=True),
    "the warning about align_corners": lambda: grid_sample(X, GRID),
    "channels last": lambda: [f(X.to(memory_format=torch.channels_last)) for f in (warp, pool)],
    "parameters": lambda: warp(torch.nn.Parameter(X)),
    "an array for the size": lambda: pool(X, TABLE, np.array([2, 3])),
    "a tensor for the size": lambda: pool(X, TABLE, torch.tensor([2, 3])),
    "a tensor for the scale": lambda: pool(X, TABLE, 2, torch.tensor(0.5)),
    "a tuple of boxes": lambda: pool(X, (TABLE[:, 1:], TABLE[:0, 1:])),
    "a default device": lambda: under(torch.device("cpu"), pool),
    "inference mode": lambda: under(torch.inference_mode(), warp),
    "torch.func.grad": lambda: torch.func.grad(lambda grid: warp(X, grid).sum())(GRID),
    "vmap": lambda: torch.vmap(warp, (None, 0))(X, torch.stack([GRID, -GRID])).contiguous(),
    "functionalize": lambda: torch.func.functionalize(warp)(X, GRID),
    "a NaN at the border": lambda: warp(X, with_first(GRID, math.nan), "bilinear", "border"),
}

LEFT = {
    "a NaN position": lambda: warp(X, with_first(GRID, math.nan)),
    "a huge position": lambda: warp(X, with_first(GRID, 1e30), "nearest", "reflection"),
    "f16 boxes": lambda: pool(X.half(), TABLE.half()),
    "meta": lambda: warp(X.to("meta"), GRID.to("meta")),
    "a subclass in grid_sample": lambda: warp(X.as_subclass(Tagged)),
    "a subclass in roi_align": lambda: pool(X.as_subclass(Tagged)),
    "no images": lambda: warp(X[:0], GRID[:0]),
    "no channels": lambda: pool(X[:, :0]),
    "no bins": lambda: pool(X, TABLE, (0, 2)),
    "three sizes": lambda: pool(X, TABLE, (2, 3, 4)),
    "a scale of 0": lambda: pool(X, TABLE, 2, 0.0),
    "a negative scale": lambda: pool(X, TABLE, 2, -1.0),
}

LEFT_WHERE_PYTORCH_HAS_IT = {
    "f16 grids on the CPU": lambda: warp(X.half(), GRID.half()),
    "bf16 grids on the CPU": lambda: warp(X.bfloat16(), GRID.bfloat16()),
    "quantized tensors": lambda: pool(quantized(X[:1]), quantized(TABLE[:1])).dequantize(),
    "bicubic volumes": lambda: warp(X[None], VOLUME_GRID, "bicubic"),
}

REFUSED = {
    "an unknown mode": lambda: warp(X, GRID, "cubic"),
    "an unknown padding": lambda: warp(X, GRID, "nearest", "wrap"),
    "an unknown keyword": lambda: grid_sample(X, GRID, padding="zeros"),
    "a missing argument": lambda: roi_align(X, TABLE),
    "three axes": lambda: warp(X[0], GRID[0]),
    "batches that differ": lambda: warp(X[:1]),
    "an image with no pixels": lambda: warp(X[:, :, :0]),
    "mixed types in grid_sample": lambda: warp(X.double()),
    "mixed types in roi_align": lambda: pool(X.double()),
    "ints": lambda: warp(X.long(), GRID.long()),
    "a NumPy image": lambda: warp(X.numpy()),
    "a sparse image": lambda: warp(X.to_sparse()),
    "a nested image": lambda: warp(torch.nested.nested_tensor(list(X))),
    "four columns": lambda: pool(X, TABLE[:, 1:]),
    "five columns in a list": lambda: pool(X, [TABLE]),
    "an empty list": lambda: pool(X, []),
    "a real size": lambda: pool(X, TABLE, 2.5),
    "a size with no axes": lambda: pool(X, TABLE, torch.tensor(2)),
}


@pytest.mark.parametrize("name", SERVED)
def test_a_call_that_is_served(name):
    assert_unchanged_by_patch(SERVED[name], served=True)


@pytest.mark.parametrize("name", LEFT)
def test_a_call_that_is_left_to_the_original(name):
    assert_unchanged_by_patch(LEFT[name], served=False)


@pytest.mark.parametrize("name", REFUSED)
def test_a_call_that_the_original_refuses(name):
    assert_unchanged_by_patch(REFUSED[name], served=False, fails=True)


@pytest.mark.parametrize("name", LEFT_WHERE_PYTORCH_HAS_IT)
def test_a_call_that_only_some_versions_take(name):
    skip_unless_pytorch_can(LEFT_WHERE_PYTORCH_HAS_IT[name], name)
    assert_unchanged_by_patch(LEFT_WHERE_PYTORCH_HAS_IT[name], served=False)


def test_no_boxes_and_no_points():
    with patch():
        ours = pool(X, TABLE[:0]), warp(X, GRID[:, :0])
    assert_close(ours, (pool(X, TABLE[:0]), warp(X, GRID[:, :0])))


@on_each_device
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("are_positions_half", [False, True])
@pytest.mark.parametrize(("call", "positions"), [(warp, GRID), (pool, TABLE)])
def test_autocast(device, half, are_positions_half, call, positions):
    x, positions = X.to(device, half), positions.to(device, half if are_positions_half else None)
    with torch.autocast(device, half):
        assert_unchanged_by_patch(lambda: call(x, positions), served=not are_positions_half)


@pytest.mark.gpu
def test_tensors_on_two_devices():
    assert_unchanged_by_patch(lambda: warp(X.cuda(), GRID), served=False, fails=True)


@pytest.mark.parametrize("do_features_learn", [False, True])
def test_boxes_that_need_a_gradient_are_reached_by_the_backward_pass(do_features_learn):
    def backward():
        reached, boxes = [], TABLE.clone().requires_grad_() * 1
        boxes.grad_fn.register_prehook(lambda _: reached.append(torch.ones(())))
        pool(X.clone().requires_grad_(do_features_learn), boxes).sum().backward()
        return reached

    assert_unchanged_by_patch(backward, served=False)


def test_a_table_of_handlers_that_was_made_before_patch():
    handlers = {grid_sample: lambda *args, **kwargs: torch.tensor(7)}

    class Duck:
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            return handlers[function](*args, **kwargs)

    assert_unchanged_by_patch(lambda: warp(Duck()), served=False)


@pytest.mark.parametrize("kind", [TorchFunctionMode, TorchDispatchMode])
@pytest.mark.parametrize(("call", "name"), [(warp, "grid_sample"), (pool, "roi_align")])
def test_a_mode_sees_the_original(kind, call, name):
    def seen():
        functions = []

        def note(self, function, types, args=(), kwargs=None):
            functions.append(function)
            return function(*args, **kwargs or {})

        method = "__torch_function__" if kind is TorchFunctionMode else "__torch_dispatch__"
        with type("Noting", (kind,), {method: note})():
            call()
        return functions

    theirs = seen()
    with patch():
        assert seen() == theirs
    assert any(name in str(function) for function in theirs)


def test_fake_tensors():
    with FakeTensorMode() as mode, patch():
        x, grid, table = map(mode.from_tensor, (X, GRID, TABLE))
        fakes = warp(x, grid), pool(x, table)
    assert [(y.shape, y.stride()) for y in fakes] == [
        (y.shape, y.stride()) for y in (warp(), pool())
    ]


def test_a_dtensor(tmp_path):
    from torch.distributed.tensor import DeviceMesh, DTensor

    with contextlib.ExitStack() as undo:
        torch.distributed.init_process_group("gloo", f"file://{tmp_path}/x", rank=0, world_size=1)
        undo.callback(torch.distributed.destroy_process_group)
        x, grid = (DTensor.from_local(each, DeviceMesh("cpu", [0])) for each in (X, GRID))
        skip_unless_pytorch_can(lambda: warp(x, grid), "a rule for grid_sample on a DTensor")
        assert_unchanged_by_patch(lambda: warp(x, grid).full_tensor(), served=False)
