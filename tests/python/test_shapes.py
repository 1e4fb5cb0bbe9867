"""What tracing frameworks are told of an op's outputs, against what the op gives."""

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import opgraft as og
from opgraft._core.batching import batching
from opgraft._core.layout import SPELLINGS, Layout
from opgraft._core.shapes import Shapes

AWKWARD = og.op("""
op awkward(x[..., lambda], w[..., Δ + 1], k[]: int;
           pad = 1, twice = false, mode: "a b" | "if" = "if")
    -> y[..., max(lambda - 4, 0) // 2 + pad], z[int(ceil(Δ / 2)), 2 if twice else 1]: wide,
       n[3 if mode == "if" and not twice else 0]: int, total[], d_w sum like w {
  for i < lambda { total += x[i] * k }
  for i < Δ + 1 { d_w[i] += w[i] * x[0] }
  for i < pad { y[i] = x[i] + w[0] }
}""")
INPUTS = (np.ones((3, 1, 9), np.float16), np.ones((2, 4), np.float32), np.array(2))
DTYPES = [Layout.parse(f"{name}[]", "").dtype for name in ("f16", "f32", "i64")]


def output_shapes(op, inputs, dtypes, fixed):
    return Shapes(op, dtypes, inputs, fixed).evaluate()


@pytest.mark.parametrize("attributes", [{}, {"pad": 3, "twice": True}, {"mode": "a b"}])
def test_shapes_and_types_are_those_of_a_run(attributes):
    op = AWKWARD._definition
    outputs = AWKWARD(*INPUTS, **attributes)
    fixed = tuple((name, type(value), value) for name, value in attributes.items())
    shapes = Shapes(op, DTYPES, [x.shape for x in INPUTS], fixed)
    assert shapes.evaluate() == [y.shape for y in outputs]
    assert [SPELLINGS[each] for each in shapes.dtypes] == [y.dtype for y in outputs]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "extent",
    [
        "int(N * 0.29)",  # 29 in f32, and 28 in f64.
        "int(ceil(N * 0.07))",
        "int(1000 * rsqrt(N) + softplus(N) + sigmoid(k))",
        "N // k + N % k + 1",
        "N + int(-0.29 * N)",
        "(N >> k - 1) + N ** 2 % 7",
        "max(N - 200, 3) if k == 0 and not false else 1",
        "abs(k - N) + sign(-N) + min(N, 7) + int(N <= 100) + int(N != 100 or N >= 101)",
        "(N & 6) + (N | 3) + (N ^ 5) + (N << k - 1) + (-N >> 70) + 1",
    ],
)
def test_a_traced_extent_is_that_of_a_run(extent, dtype):
    op = og.op(f"op f(x[N]; k = 0) -> y[{extent}] {{ }}")
    x = torch.ones(100, dtype=dtype)
    graph = make_fx(lambda x: op(x), tracing_mode="symbolic")(x).graph
    (traced,) = graph.output_node().args
    with og.options(backend="reference"):
        assert traced.meta["val"].shape == op(x).shape


@pytest.mark.parametrize("extent", ["N >> 1", "N << k", "N + int(k > 0)", "N * int(ceil(k / 2))"])
def test_a_size_stays_a_symbol_unless_it_passes_through_reals(extent):
    op = og.op(f"op f(x[N]; k = 3) -> y[{extent}] {{ }}")
    graph = make_fx(lambda x: op(x), tracing_mode="symbolic")(torch.ones(100)).graph
    (size,) = graph.output_node().args[0].meta["val"].shape
    (symbol,) = size.node.expr.free_symbols
    with og.options(backend="reference"):
        assert size.node.expr.subs(symbol, 31) == len(op(torch.ones(31)))


def test_a_part_that_functions_repeat_is_evaluated_once():
    doublings = "".join(f"fn f{i + 1}(n) = f{i}(n + n) // 2\n" for i in range(12))
    op = og.op(f"fn f0(n) = n\n{doublings}op f(x[N]) -> y[f12(N)] {{ }}")._definition
    assert output_shapes(op, [(5,)], DTYPES[1:2], ()) == [(5,)]


def test_a_traced_size_that_is_negative_names_its_op():
    op = og.op("op f(x[N]) -> y[N % 0 - 1] { }")._definition
    with pytest.raises(
        og.ArgumentError, match=r"f: the size N % 0 - 1 of y cannot be negative, but is -1"
    ):
        output_shapes(op, [(5,)], DTYPES[1:2], ())


def test_an_unknown_size_spreads_only_where_it_is_used():
    shapes = output_shapes(AWKWARD._definition, [(None, 1, None), (2, 4), ()], DTYPES, ())
    assert shapes == [(None, 2, None), (2, 1), (3,), (), (2, 4)]


def test_a_wrong_rank_is_refused():
    with pytest.raises(og.ArgumentError, match=r"k\[\] must have 0 dimensions, but has 1"):
        output_shapes(AWKWARD._definition, [(9,), (4,), (None,)], DTYPES, ())


@pytest.mark.parametrize(
    "has_axis", [(True, False, False), (False, True, True), (False, False, True)]
)
def test_batching_is_a_loop(has_axis):
    random = np.random.default_rng(0)
    rows = [
        [x * random.integers(1, 5) if has else x for x, has in zip(INPUTS, has_axis, strict=True)]
        for _ in range(2)
    ]
    plan = batching(AWKWARD._definition, [np.ndim(x) for x in INPUTS], has_axis)
    inputs = [
        column[0] if axis is None else np.stack(column, axis)
        for column, axis in zip(zip(*rows, strict=True), plan.input_axes, strict=True)
    ]
    looped = zip(*(AWKWARD(*row) for row in rows), strict=True)
    for y, axis, column in zip(og.Op(plan.op)(*inputs), plan.output_axes, looped, strict=True):
        np.testing.assert_array_equal(y, np.stack(column, axis), strict=True)
