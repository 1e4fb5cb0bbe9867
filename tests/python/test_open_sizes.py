"""Sizes that are declared open before any call."""

import itertools

import numpy as np
import pytest

import opgraft as og


def loaded():
    return og.stats()["compiles"] + og.stats()["disk_hits"]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_no_length_meets_a_compile(device):
    op = og.op("""op bins(x[..., N], edges[N + 1], w[N]) -> y[..., N // 2] {
      y[i] = x[2 * i] * (edges[2 * i + 1] - edges[2 * i]) + w[0] }""")
    with og.options(device=device):
        op.plan("f64[?,?]", "f64[?]", "f64[?]").prepare()
        before = loaded()
        for rows, count in itertools.product([0, 1, 3], [0, 1, 2, 3, 16, 10001]):
            x, edges = np.ones((rows, count)), np.arange(count + 1.0) ** 2
            expected = np.diff(edges)[: count // 2 * 2 : 2] + 1
            actual = op(x, edges, np.ones(count))
            np.testing.assert_array_equal(actual, np.broadcast_to(expected, (rows, count // 2)))
    assert loaded() == before


def test_ranges_keep_the_order_in_memory_and_may_name_attributes():
    op = og.op("op head(x[R, C]; keep: int) -> y[keep] { y[k] = sum(x[r, 0] * k for r < R) }")
    op.plan(np.ones((5, 4), order="F"), keep=8).prepare(R=(1, 100), keep=(1, 50))
    before = loaded()
    for rows, keep in [(1, 1), (2, 50), (100, 3)]:
        np.testing.assert_array_equal(
            op(np.ones((rows, 4), order="F"), keep=keep), rows * np.arange(keep)
        )
    assert loaded() == before
    with pytest.raises(og.ArgumentError, match="each range must be two ints"):
        op.plan("f32[5,4]", keep=8).prepare(R=100)


def test_explain_and_emit_take_open_axes():
    plan = og.ops.potential.plan("f32[?,3]")
    assert "N_size0" in plan.emit("sm_90")
    assert "N_size0" not in og.ops.potential.plan("f32[64,3]").emit("sm_90")
    assert "potential_kernel0" in plan.explain("cpu")


def test_a_number_elsewhere_settles_an_open_axis():
    dot = og.op("op dot(a[N], b[N]) -> y[] { y = sum(a[i] * b[i] for i < N) }")
    assert dot.plan("f32[?]", "f32[5]").emit("cpu") == dot.plan("f32[5]", "f32[5]").emit("cpu")
