"""Inputs that a call may leave out, in each framework and tool."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.testing import assert_close

import opgraft as og
from opgraft._cli import main

AFFINE = og.op("""
op affine(x[N], gain[]?, bias[N]?; power = 2) -> y like x {
  y[i] = x[i] ** power * (gain ?? 1) + (bias[i] ?? 0)
}""")
SHIFT = og.op("op shift(x[...], b[...]?; eps = 0.0) -> y like x { y = x + (b ?? eps) }")
X, BIAS = [1.0, 2.0], [10.0, 20.0]


@pytest.fixture
def interpreted():
    with og.options(backend="reference"):
        yield


def test_an_input_may_be_left_out_or_be_none(backend):
    x = np.float32(X)
    assert AFFINE(x).tolist() == AFFINE(x, None, bias=None).tolist() == [1, 4]
    assert AFFINE(x, 3).tolist() == [3, 12]
    assert AFFINE(x, bias=BIAS).tolist() == AFFINE(x, None, BIAS).tolist() == [11, 24]
    assert AFFINE(x, 3, BIAS, power=1).tolist() == [13, 26]


def test_the_op_says_which_inputs_are_optional():
    assert AFFINE.optional_inputs == ("gain", "bias")
    assert repr(AFFINE) == "<opgraft.Op affine(x, gain?, bias?; power) -> y>"
    with pytest.raises(og.ArgumentError, match="input x was not given"):
        AFFINE(bias=BIAS)
    with pytest.raises(og.ArgumentError, match=r"input x must be an array.*NoneType"):
        AFFINE(None, 1.0)
    with pytest.raises(og.ArgumentError, match="input gain was given both"):
        AFFINE(X, None, gain=1.0)


def test_an_absent_input_has_no_gradient(interpreted):
    assert list(AFFINE.grad(X, bias=BIAS)) == ["x", "bias"]
    _, pull = AFFINE.pullback(X, 3.0)
    assert {name: each.tolist() for name, each in pull([1, 0]).items()} == {"x": [6, 0], "gain": 1}
    with pytest.raises(og.ArgumentError, match="wrt names 'bias', which is not an input"):
        pull([1, 0], wrt=["bias"])
    assert og.gradcheck(AFFINE, (X, None, BIAS), order=2)
    assert og.gradcheck(AFFINE, (X, 0.5))


def test_a_derivative_needs_only_the_inputs_that_it_is_taken_in(interpreted):
    vjp = AFFINE.vjp(["x", "bias"])
    for op in vjp, og.op(vjp.source), pickle.loads(pickle.dumps(vjp)):
        assert op.optional_inputs == ("gain",)
        assert_allclose(op(X, None, BIAS, [1, 1]), [[2, 4], [1, 1]])
        assert_allclose(op(X, 3, BIAS, [1, 1]), [[6, 12], [1, 1]])
    assert AFFINE.jvp(["x"])(X, d_x=[1, 0]).tolist() == [2, 0]


def test_a_plan_has_only_the_inputs_that_are_given():
    assert "bias" in AFFINE.plan("f32[8]", bias="f32[8]").emit("cpu")
    assert "bias" not in AFFINE.plan("f32[8]", "f32[]").emit("cpu")


def test_the_command_line_leaves_inputs_out(tmp_path, capsys, interpreted):
    path = tmp_path / "affine.og"
    path.write_text(AFFINE.source)
    assert main(["run", str(path), "x=[1,2]", "bias=[10,20]", "--grad"]) == 0
    assert capsys.readouterr().out == "y = [11. 24.]\nd_x = [2. 4.]\nd_bias = [1. 1.]\n"
    assert main(["explain", str(path), "x=f32[8]", "--grad", "--target", "cpu"]) == 0
    assert "d_bias" not in capsys.readouterr().out


def ours(x, bias):
    return AFFINE(x, None, bias).sum() * AFFINE(x).sum()


def theirs(x, bias):
    return (x**2 + bias).sum() * (x**2).sum()


def test_pytorchs_transforms(interpreted):
    x, bias = torch.randn(3, 2), torch.randn(2)
    for transform in torch.func.grad, torch.func.hessian:
        results = [torch.vmap(transform(f, (0, 1)), (0, None))(x, bias) for f in (ours, theirs)]
        assert_close(*results)


def test_pytorchs_graphs(interpreted):
    class Model(torch.nn.Module):
        def forward(self, x, bias):
            return ours(x, bias), AFFINE.grad(x, None, bias=bias)

    x, bias = torch.tensor(X, requires_grad=True), torch.tensor(BIAS)
    expected = theirs(x, bias), {"x": 2 * x, "bias": torch.ones(2)}
    for model in (
        torch.compile(Model(), fullgraph=True, backend="aot_eager"),
        torch.export.export(Model(), (x, bias)).module(),
        pickle.loads(pickle.dumps(torch.fx.symbolic_trace(Model()))),
    ):
        result = model(x, bias)
        assert_close(result, expected)
        assert_close(*(torch.autograd.grad(y, x) for y in (result[0], theirs(x, bias))))


def test_jaxs_transforms(interpreted):
    x, bias = jnp.array([X, BIAS]), jnp.array(BIAS)
    results = [jax.jit(jax.vmap(jax.grad(f, (0, 1)), (0, None)))(x, bias) for f in (ours, theirs)]
    assert_allclose(*results, rtol=1e-6)
    traced_attribute = jax.jit(lambda x, eps: SHIFT(x, None, eps=eps))
    assert traced_attribute(bias, 1.0).tolist() == [11, 21]


def test_tensorflows_graphs(interpreted):
    tf = pytest.importorskip("tensorflow")

    @tf.function
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = AFFINE(x, None, x)
        return tape.gradient(y, x)

    assert gradient(tf.constant(X)).numpy().tolist() == [3, 5]
