"""Each op against its formula, in every type and layout, and to second order."""

import pytest
import torch

import opgraft as og
from bench import ops
from oracles import assert_close, assert_matches_formula, formula_of, random_boxes


def scale(*shape):
    return og.ops.scale, [torch.randn(shape), torch.randn(1)], {}


def temporal_shift(n, t, c, s, groups):
    shift = torch.randint(-t - 1, t + 2, (n, groups))
    return og.ops.temporal_shift, [torch.randn(n, t, c, s), shift], {}


def interlace(n, t, c, s, groups):
    return og.ops.interlace, [torch.randn(n, t, c, s), 2 * torch.randn(n, groups)], {}


def trilinear(*shape):
    *cells, features = shape
    return og.ops.trilinear, [torch.randn(*cells, 8, features), torch.randn(*cells, 3)], {}


def potential(bodies, dimensions):
    return og.ops.potential, [torch.rand(bodies, dimensions)], {"eps": 0.01}


def roi_align(n, c, h, w, boxes):
    attributes = {"out_h": 3, "out_w": 2, "sampling_ratio": 2, "aligned": True}
    return og.ops.roi_align, [torch.randn(n, c, h, w), *random_boxes(boxes, n, h, w)], attributes


def rmsnorm(rows, width):
    return ops.rmsnorm, [torch.randn(rows, width), torch.randn(width)], {"eps": 0.01}


def softmax(rows, width):
    return ops.softmax, [3 * torch.randn(rows, width)], {}


# Round sizes allow the widest accesses; odd ones leave a remainder on every axis; large ones need
# many blocks or tasks, and so folds across them.
SIZES = {
    scale: {"round": (8, 64), "odd": (3, 7, 13), "large": (1_000_003,)},
    temporal_shift: {
        "round": (2, 4, 8, 16, 4),
        "odd": (3, 5, 9, 7, 3),
        "large": (5, 8, 64, 392, 4),
    },
    interlace: {"round": (2, 4, 8, 16, 4), "odd": (3, 5, 9, 7, 3), "large": (5, 8, 64, 392, 4)},
    trilinear: {"round": (16, 32), "odd": (5, 7, 3), "large": (1031, 136)},
    potential: {"round": (64, 2), "odd": (37, 3), "large": (2053, 3)},
    roi_align: {"round": (2, 8, 12, 16, 8), "odd": (3, 5, 7, 11, 9), "large": (2, 72, 25, 38, 150)},
    rmsnorm: {"round": (8, 128), "odd": (5, 37), "large": (515, 1300)},
    softmax: {"round": (8, 128), "odd": (5, 37), "large": (515, 1300)},
}

every_op = pytest.mark.parametrize("make", SIZES)


def case(make, sizes):
    return make(*SIZES[make][sizes])


def column_major(x):
    axes = list(reversed(range(x.ndim)))
    return x.permute(axes).contiguous().permute(axes)


def with_gaps(x):
    return torch.stack([x, torch.full_like(x, 99)], -1)[..., 0]


def misaligned(x):
    return torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape)


@every_op
@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=str
)
def test_types(backend, make, dtype):
    op, (first, *rest), attributes = case(make, "round")
    inputs = [first.to(dtype), *rest]
    y, *gradients = assert_matches_formula(op, inputs, backend.device, attributes)
    # A scalar has the type of the arithmetic.
    assert y.dtype == (dtype if y.ndim else torch.promote_types(dtype, torch.float32))
    assert [g.dtype for g in gradients] == [x.dtype for x in inputs if x.is_floating_point()]


@every_op
@pytest.mark.parametrize("layout", [column_major, with_gaps, misaligned])
def test_layouts(backend, make, layout):
    op, inputs, attributes = case(make, "round")
    assert_matches_formula(op, inputs, backend.device, attributes, layout=layout)


@every_op
def test_odd_sizes(backend, make):
    op, inputs, attributes = case(make, "odd")
    assert_matches_formula(op, inputs, backend.device, attributes)


@every_op
@pytest.mark.parametrize(
    "backend", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True
)
def test_large_sizes(backend, make):
    op, inputs, attributes = case(make, "large")
    assert_matches_formula(op, inputs, backend.device, attributes)


@every_op
def test_second_order(backend, make):
    op, inputs, attributes = case(make, "odd")
    inputs = [x.double() if x.is_floating_point() else x for x in inputs]
    assert_matches_formula(op, inputs, backend.device, attributes, order=2)


@every_op
def test_a_sum_gives_a_cotangent_whose_strides_are_zero(backend, make):
    op, inputs, attributes = case(make, "round")
    x, *rest = (tensor.to(backend.device, copy=True) for tensor in inputs)
    op(x.requires_grad_(), *rest, **attributes).sum().backward()

    right, *rest = (x.double() if x.is_floating_point() else x for x in inputs)
    formula_of(op)(right.requires_grad_(), *rest, **attributes).sum().backward()
    assert_close(x.grad, right.grad)


def test_scale_worked_example(backend):
    x = torch.tensor([0.2, 1.2, 6, 7, 8], device=backend.device)
    gradients = og.ops.scale.grad(x, torch.tensor([3.2], device=backend.device))
    assert_close(gradients["x"], [3.2] * 5)
    assert_close(gradients["a"], [22.4])


def test_scale_broadcasts_both_operands(backend):
    inputs = [torch.randn(5, 1, 7), torch.randn(3, 1)]
    assert_matches_formula(og.ops.scale, inputs, backend.device)


def test_temporal_shift_moves_frames_later_and_its_gradient_moves_them_back(backend):
    frames = torch.tensor([1.0, 2, 3, 4], device=backend.device).view(1, 4, 1, 1)
    y, pull = og.ops.temporal_shift.pullback(frames, torch.tensor([[1]], device=backend.device))
    assert y.flatten().tolist() == [0, 1, 2, 3]
    assert pull(10 * frames)["x"].flatten().tolist() == [20, 30, 40, 0]


def test_interlace_at_a_whole_offset_has_the_slope_towards_the_next(backend):
    x = torch.tensor([1.0, 2, 4, 8], device=backend.device).view(1, 4, 1, 1)
    offset = torch.ones(1, 1, device=backend.device)
    assert og.ops.interlace(x, offset).flatten().tolist() == [0, 1, 2, 4]
    # The sum at an offset of 2 is 3, and at 1 it is 7.
    assert og.ops.interlace.grad(x, offset)["offset"].item() == 3 - 7


@pytest.mark.parametrize("op", [og.ops.temporal_shift, og.ops.interlace], ids=lambda op: op.name)
def test_groups_must_divide_the_channels(backend, op):
    x = torch.zeros(1, 2, 5, 3, device=backend.device)
    with pytest.raises(og.ArgumentError, match="divide"):
        op(x, [[0, 0]])


def test_trilinear_numbers_its_corners_with_the_first_axis_slowest(backend):
    feats = torch.arange(8.0, device=backend.device).view(8, 1)
    points = torch.tensor([[1.0, -1, -1], [-1, 1, -1], [-1, -1, 1], [3, -1, -1]])
    y = og.ops.trilinear(feats, points.to(backend.device))
    assert y.flatten().tolist() == [4, 2, 1, 8]


def test_potential_counts_ordered_pairs_and_each_body_with_itself(backend):
    x = torch.tensor([[0.0, 0], [0, 4]], device=backend.device)
    assert_close(og.ops.potential(x, eps=9.0), -2 / 3 - 2 / 5)


def test_softmax_does_not_overflow(backend):
    x = torch.tensor([[1000.0, 1000, -1000], [-torch.inf, -1000, -1000]], device=backend.device)
    assert_close(ops.softmax(x), [[0.5, 0.5, 0], [0, 0.5, 0.5]])
