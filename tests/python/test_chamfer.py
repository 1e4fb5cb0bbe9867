"""`chamfer`: its ties, its edges, and what its backward pass reuses."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from torch import inf, nan

import opgraft as og
from oracles import assert_close


def on_a_line(device, *sets):
    return [torch.tensor(points, device=device).view(1, -1, 1) for points in sets]


def test_a_tie_goes_to_the_lowest_index(backend):
    # On so coarse a lattice every point has many nearest ones, which different threads find.
    a, b = (torch.randint(4, (1, count, 3)).float() for count in (300, 700))
    table = cdist(a[0], b[0], "sqeuclidean")
    expected = table.min(1), table.min(0), table.argmin(1), table.argmin(0)
    results = og.ops.chamfer(a.to(backend.device), b.to(backend.device))
    for result, right in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result[0].cpu(), right)


def test_the_backward_takes_the_indices_from_the_forward(backend):
    a, b = (x.requires_grad_() for x in on_a_line(backend.device, [0.0, 10], [1.0, 12]))

    def to_the_farther_point(saved):
        return saved if saved.is_floating_point() else 1 - saved

    with torch.autograd.graph.saved_tensors_hooks(to_the_farther_point, lambda saved: saved):
        dist_a, dist_b, _, _ = og.ops.chamfer(a, b)
    (dist_a + dist_b).sum().backward()
    assert_close(a.grad.flatten(), [4 * (0 - 12), 4 * (10 - 1)])
    assert_close(b.grad.flatten(), [4 * (1 - 10), 4 * (12 - 0)])


def test_a_nan_is_nearer_than_anything_and_an_infinity_farther(backend):
    dist_a, _, index_a, _ = og.ops.chamfer(*on_a_line(backend.device, [0.0, 10], [inf, 3]))
    assert (dist_a.tolist(), index_a.tolist()) == ([[9, 49]], [[1, 1]])
    dist_a, _, index_a, _ = og.ops.chamfer(*on_a_line(backend.device, [0.0, 10], [inf, inf]))
    assert (dist_a.tolist(), index_a.tolist()) == ([[inf, inf]], [[0, 0]])
    dist_a, _, index_a, _ = og.ops.chamfer(*on_a_line(backend.device, [0.0, 10], [3, nan]))
    assert dist_a.isnan().all()
    assert index_a.tolist() == [[1, 1]]


def test_one_point_is_the_nearest_of_all(backend):
    a, b = on_a_line(backend.device, [2.0], [5.0, 1, 4])
    results = [each.flatten().tolist() for each in og.ops.chamfer(a, b)]
    assert results == [[1], [9, 1, 4], [1], [0, 0, 0]]
    assert_close(og.ops.chamfer.grad(a, b)["a"].flatten(), [2 * (1 - 3 + 1 - 2)])


@pytest.mark.parametrize("shape", [(0, 2, 3), (2, 0, 3), (2, 2, 0)])
def test_empty_tensors(backend, shape):
    a = torch.rand(shape, device=backend.device)
    assert all(y.shape == shape[:2] and not y.any() for y in og.ops.chamfer(a, a))
    assert og.ops.chamfer.grad(a, a)["b"].shape == shape


def test_only_one_empty_set_is_refused():
    with pytest.raises(og.ArgumentError, match="no nearest point in an empty set"):
        og.ops.chamfer(torch.rand(1, 2, 3), torch.rand(1, 0, 3))
