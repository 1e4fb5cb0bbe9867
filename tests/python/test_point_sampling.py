"""`farthest_points` and `ball_query` against tables of all distances."""

import pytest
import torch

import opgraft as og
from sweeps import sweep

_EACH_FORMAT = sweep(
    "dtype",
    [(torch.float64,), (torch.float32,), (torch.float16,), (torch.bfloat16,)],
    [(torch.float32,), (torch.bfloat16,)],
)


def cloud(*shape):
    """On a lattice, so that distances are exact in every format, and many of them tie."""
    return torch.randint(-8, 9, (*shape, 3))


def squared_distances(a, b):
    return (a[:, None] - b).square().sum(-1)


def farthest_points(points, count):
    table, chosen = squared_distances(points, points), [0]
    while len(chosen) < count:
        chosen.append(table[chosen].amin(0).argmax().item())
    return chosen


def ball_query(points, centres, radius, count):
    balls = [
        row.nonzero()[:count, 0].tolist() for row in squared_distances(centres, points) < radius**2
    ]
    return [(ball + (ball[:1] or [0]) * count)[:count] for ball in balls], [*map(len, balls)]


@_EACH_FORMAT
def test_farthest_points(backend, dtype):
    clouds = cloud(2, 150)
    index = og.ops.farthest_points(clouds.to(backend.device, dtype), count=20)
    assert index.tolist() == [farthest_points(points, 20) for points in clouds]


def test_once_every_point_is_chosen_the_first_repeats(backend):
    line = torch.tensor([[0.0], [1], [5]], device=backend.device)
    assert og.ops.farthest_points(line, count=5).tolist() == [0, 2, 1, 0, 0]


@_EACH_FORMAT
def test_ball_query(backend, dtype):
    clouds, centres = cloud(2, 150), cloud(2, 30)
    centres[:, 0] = 100
    inputs = (x.to(backend.device, dtype) for x in (clouds, centres))
    index, found = og.ops.ball_query(*inputs, radius=4, count=5)
    expected = [ball_query(*pair, 4, 5) for pair in zip(clouds, centres, strict=True)]
    assert list(zip(index.tolist(), found.tolist(), strict=True)) == expected
    assert {0, 3, 5} <= set(found.flatten().tolist())


def test_in_an_empty_cloud_every_ball_is_empty(backend):
    nothing, centre = (torch.zeros(count, 3, device=backend.device) for count in (0, 1))
    index, found = og.ops.ball_query(nothing, centre, radius=1, count=2)
    assert (index.tolist(), found.tolist()) == ([[0, 0]], [0])


@pytest.mark.parametrize(
    ("op", "attributes", "message"),
    [
        (og.ops.farthest_points, {"count": 1}, "there must be a point to choose"),
        (og.ops.ball_query, {"radius": 1, "count": 0}, "count must be at least 1"),
        (og.ops.ball_query, {"radius": -1, "count": 1}, "radius must not be negative"),
    ],
)
def test_wrong_arguments(op, attributes, message):
    with pytest.raises(og.ArgumentError, match=message):
        op(*(torch.ones(0, 3) for _ in op.inputs), **attributes)
