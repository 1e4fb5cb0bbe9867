"""RoiAlign's modes, sampling rules and edge cases. test_ops.py has its types and layouts."""

from math import inf, nan

import pytest
import torch

import opgraft as og
from bench.torch_formulas import torchvision_roi_align
from oracles import assert_close, assert_matches_formula, random_boxes, roi_align

MODES = ["avg", "max", "onnx_max"]
SQUARE = [[[[1.0, 2], [3, 4]]]]

# On an image of 9 x 12 at a scale of a half, beside random ones.
AWKWARD_BOXES = [
    [5.1, 5.3, 5.1, 5.3],  # Empty.
    [14.3, 12.1, 3.2, 2.7],  # Inside out.
    [4.2, 4.4, 4.9, 4.7],  # Within a pixel.
    [-90.3, -70.7, 110.1, 80.9],  # Far larger than the image.
    [40.1, 30.3, 50.7, 45.2],  # Off the image.
]


def scene():
    boxes, batch = random_boxes(12, images=2, height=18, width=24)
    boxes[: len(AWKWARD_BOXES)] = torch.tensor(AWKWARD_BOXES)
    return torch.randn(2, 3, 9, 12, dtype=torch.float64), boxes.double(), batch


def pool(backend, x, box, batch=0, **attributes):
    x, boxes, batch = (torch.as_tensor(t, device=backend.device) for t in (x, [box], [batch]))
    return og.ops.roi_align(x, boxes.float(), batch, **attributes)[0, 0]


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("sampling_ratio", [0, 3])
def test_avg_is_torchvisions(backend, sampling_ratio, aligned):
    x, boxes, batch = scene()
    attributes = {"out_h": 2, "out_w": 3, "spatial_scale": 0.5}
    attributes |= {"sampling_ratio": sampling_ratio, "aligned": aligned}
    y, pull = og.ops.roi_align.pullback(
        *(tensor.to(backend.device) for tensor in (x, boxes, batch)), **attributes
    )
    expected = torchvision_roi_align(boxes, batch, **attributes)(x.requires_grad_())
    cotangent = torch.randn_like(expected)
    expected.backward(cotangent)
    assert_close(y, expected, torch.float64)
    assert_close(pull(cotangent.to(backend.device), wrt=["x"])["x"], x.grad, torch.float64)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("sampling_ratio", "aligned"), [(0, True), (3, False)])
def test_modes_to_second_order(backend, mode, sampling_ratio, aligned):
    attributes = {"out_h": 2, "out_w": 3, "spatial_scale": 0.5, "mode": mode}
    attributes |= {"sampling_ratio": sampling_ratio, "aligned": aligned}
    assert_matches_formula(og.ops.roi_align, scene(), backend.device, attributes, order=2)


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        (0.25, [[4.5, 6.5, 8.5], [16.5, 18.5, 20.5], [28.5, 30.5, 32.5]]),
        (1.0, [[14.1640625, 0, 0], [0, 0, 0], [0, 0, 0]]),
    ],
)
def test_worked_examples(backend, scale, expected):
    x = torch.arange(1.0, 37).view(1, 1, 6, 6)
    y = pool(backend, x, [-2, -2, 22, 22], out_h=3, out_w=3, spatial_scale=scale)
    assert_close(y, expected)


@pytest.mark.parametrize(
    ("y", "expected"), [(-1.25, 0), (-1, 1), (0.5, 2), (1.5, 3), (2, 3), (2.25, 0)]
)
def test_a_sample_counts_up_to_a_pixel_beyond_the_edge(backend, y, expected):
    one_sample_at_y = [-0.5, y - 0.5, 0.5, y + 0.5]
    assert pool(backend, SQUARE, one_sample_at_y).item() == expected


@pytest.mark.parametrize(("mode", "expected"), [("max", 1), ("onnx_max", 0.25)])
def test_the_two_max_modes_differ(backend, mode, expected):
    x = torch.ones(1, 1, 4, 4)
    y = pool(backend, x, [1, 1, 3, 3], sampling_ratio=1, aligned=True, mode=mode)
    assert y.item() == expected


@pytest.mark.parametrize(
    ("aligned", "expected"), [(True, [[1, 2], [3, 4]]), (False, [[2.5, 3], [3.5, 4]])]
)
def test_half_features_take_f32_boxes(backend, aligned, expected):
    x = torch.tensor(SQUARE, dtype=torch.bfloat16)
    y = pool(backend, x, [0, 0, 2, 2], out_h=2, out_w=2, sampling_ratio=1, aligned=aligned)
    assert y.dtype == torch.bfloat16
    assert y.tolist() == expected


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("sampling_ratio", [0, 2])
def test_wild_boxes_finish_and_leave_the_others_alone(backend, mode, sampling_ratio):
    not_finite = [[nan] * 4, [0, nan, 3, 3], [0, 0, inf, inf], [-inf, -inf, inf, inf]]
    huge = [[0, 0, 1e9, 1e9], [-3e9, -3e9, 3e9, 3e9], [-1e30, 0, 1e30, 3], [3e38, 0, -3e38, 3]]
    boxes = torch.tensor([[1, 1, 3, 3], *not_finite, *huge], device=backend.device)
    batch = torch.zeros(len(boxes), dtype=torch.int64, device=backend.device)
    x = torch.ones(1, 1, 5, 5, device=backend.device, requires_grad=True)
    attributes = {"out_h": 2, "out_w": 2, "sampling_ratio": sampling_ratio, "mode": mode}

    y = og.ops.roi_align(x, boxes, batch, **attributes)
    y.sum().backward()

    tame = (x.detach().cpu().double(), boxes[:1].cpu().double(), batch[:1].cpu())
    assert_close(y[:1], roi_align(*tame, **attributes))
    assert not y[1 : 1 + len(not_finite)].any()
    assert ((y >= 0) & (y <= 1)).all()
    # Each result is linear in the pixels, which are all 1.
    assert_close(x.grad.sum(), y.sum().item())


def test_no_boxes_give_an_empty_output_and_a_zero_gradient(backend):
    x = torch.randn(1, 2, 4, 4, device=backend.device, requires_grad=True)
    batch = torch.zeros(0, dtype=torch.int64, device=backend.device)
    y = og.ops.roi_align(x, x.new_zeros(0, 4), batch, out_h=3, out_w=5)
    y.sum().backward()
    assert y.shape == (0, 2, 3, 5)
    assert torch.equal(x.grad, torch.zeros_like(x))


@pytest.mark.parametrize("batch", [1, -1])
def test_a_batch_index_out_of_range_is_an_error_and_the_next_call_works(backend, batch):
    def call_and_wait():
        pool(backend, SQUARE, [0, 0, 1, 1], batch)
        og.check()

    with pytest.raises(og.RangeError, match=rf"roi_align, line \d+: index {batch} .* of x\b"):
        call_and_wait()
    assert pool(backend, SQUARE, [0, 0, 1, 1]).item() == 2.5


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sampling_ratio", -1),
        ("spatial_scale", 0.0),
        ("spatial_scale", -1.0),
        ("out_h", 0),
        ("out_w", -2),
        ("mode", "mean"),
    ],
)
def test_refused_attributes(backend, name, value):
    with pytest.raises(og.ArgumentError, match=name):
        pool(backend, SQUARE, [0, 0, 1, 1], **{name: value})
