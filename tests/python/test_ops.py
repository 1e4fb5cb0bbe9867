"""Each op against its formula, in every type and layout, and to second order."""

from itertools import cycle, product

import pytest
import torch

import opgraft as og
from bench import ops
from oracles import assert_close, assert_matches_formula, formula_of, random_boxes, random_points
from sweeps import sweep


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


def grid_sample_2d(n, c, extents, points):
    op = og.ops.grid_sample_2d if len(extents) == 2 else og.ops.grid_sample_3d
    grid = 2 * random_points((n, *points), extents[::-1]) - 1
    return op, [torch.randn(n, c, *extents), grid], {}


def grid_sample_3d(*sizes):
    return grid_sample_2d(*sizes)


def deform_attention(batch, queries, heads, channels, levels, points):
    shapes = torch.tensor(levels)
    areas = shapes.prod(1)
    value = torch.randn(batch, areas.sum(), heads, channels)
    where = random_points((batch, queries, heads, len(levels), points), shapes.flip(1)[:, None])
    inputs = [value, shapes, areas.cumsum(0) - areas, where, torch.randn(where.shape[:-1])]
    return og.ops.deform_attention, inputs, {}


def hash_grid(points, dimensions, levels, features):
    layout = og.hash_grid_levels(dimensions, levels=levels, base=3, growth=1.7, log2_size=6)
    scale, resolution, start = map(torch.tensor, layout)
    x, table = torch.rand(points, dimensions), torch.randn(start[-1], features)
    return og.ops.hash_grid, [x, table, scale, resolution, start], {}


def chamfer(batch, n, m, dimensions):
    return og.ops.chamfer, [torch.rand(batch, n, dimensions), torch.rand(batch, m, dimensions)], {}


def correlation(radius, *shape):
    return og.ops.correlation, [torch.randn(shape), torch.randn(shape)], {"radius": radius}


def upfirdn2d(up, down, taps, *shape):
    attributes = {"up": up, "down": down, "pad0": 2, "pad1": 1}
    return og.ops.upfirdn2d, [torch.randn(shape), torch.randn(taps)], attributes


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
    grid_sample_2d: {
        "round": (2, 8, (8, 16), (4, 8)),
        "odd": (3, 5, (7, 11), (3, 13)),
        "large": (2, 20, (25, 38), (33, 40)),
    },
    grid_sample_3d: {
        "round": (2, 4, (4, 4, 8), (2, 4, 4)),
        "odd": (3, 5, (3, 5, 7), (3, 3, 5)),
        "large": (2, 6, (9, 10, 12), (9, 11, 20)),
    },
    deform_attention: {
        "round": (2, 8, 2, 8, [(4, 8), (2, 4)], 4),
        "odd": (3, 5, 3, 7, [(5, 7), (3, 3), (1, 2)], 3),
        "large": (2, 301, 4, 32, [(20, 31), (10, 16), (5, 8), (3, 4)], 4),
    },
    hash_grid: {"round": (64, 2, 4, 2), "odd": (37, 2, 3, 3), "large": (5003, 3, 4, 2)},
    chamfer: {"round": (2, 64, 32, 4), "odd": (3, 37, 13, 3), "large": (2, 1031, 1500, 3)},
    correlation: {
        "round": (1, 2, 8, 4, 16),
        "odd": (1, 3, 5, 7, 11),
        "large": (4, 2, 40, 24, 36),
    },
    upfirdn2d: {
        "round": (2, 1, (4, 4), 2, 2, 4, 8),
        "odd": (3, 2, (3, 5), 1, 3, 5, 7),
        "large": (1, 2, (4, 4), 3, 20, 66, 100),
    },
    rmsnorm: {"round": (8, 128), "odd": (5, 37), "large": (515, 1300)},
    softmax: {"round": (8, 128), "odd": (5, 37), "large": (515, 1300)},
}

# These take longest to compile, so their quick tests cover the cases only between them.
COSTLY = [
    grid_sample_2d,
    grid_sample_3d,
    deform_attention,
    hash_grid,
    chamfer,
    correlation,
    upfirdn2d,
]
CHEAP = [make for make in SIZES if make not in COSTLY]

every_op = pytest.mark.parametrize("make", SIZES)
every_op_with_the_costly_slow = sweep("make", product(SIZES), [*product(CHEAP)])


def every_op_and(name, values, in_turn):
    quick = [*product(CHEAP, values), *zip(COSTLY, cycle(in_turn))]
    return sweep(f"make,{name}", product(SIZES, values), quick)


def case(make, sizes):
    return make(*SIZES[make][sizes])


def first_of(outputs):
    return outputs[0] if isinstance(outputs, tuple) else outputs


def column_major(x):
    axes = list(reversed(range(x.ndim)))
    return x.permute(axes).contiguous().permute(axes)


def with_gaps(x):
    return torch.stack([x, torch.full_like(x, 99)], -1)[..., 0]


def misaligned(x):
    return torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape)


HALVES = [torch.bfloat16, torch.float16]
LAYOUTS = [column_major, with_gaps, misaligned]


@every_op_and("dtype", [*HALVES, torch.float32, torch.float64], in_turn=HALVES)
def test_types(backend, make, dtype):
    op, (first, *rest), attributes = case(make, "round")
    inputs = [first.to(dtype), *rest]
    results = assert_matches_formula(op, inputs, backend.device, attributes)
    y, gradients = results[0], results[len(op.outputs) :]
    # A scalar has the type of the arithmetic.
    assert y.dtype == (dtype if y.ndim else torch.promote_types(dtype, torch.float32))
    assert [g.dtype for g in gradients] == [x.dtype for x in inputs if x.is_floating_point()]


@every_op_and("layout", LAYOUTS, in_turn=LAYOUTS)
def test_layouts(backend, make, layout):
    op, inputs, attributes = case(make, "round")
    assert_matches_formula(op, inputs, backend.device, attributes, layout=layout)


@every_op_with_the_costly_slow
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


@every_op_with_the_costly_slow
def test_a_sum_gives_a_cotangent_whose_strides_are_zero(backend, make):
    op, inputs, attributes = case(make, "round")
    x, *rest = (tensor.to(backend.device, copy=True) for tensor in inputs)
    first_of(op(x.requires_grad_(), *rest, **attributes)).sum().backward()

    right, *rest = (x.double() if x.is_floating_point() else x for x in inputs)
    first_of(formula_of(op)(right.requires_grad_(), *rest, **attributes)).sum().backward()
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
