"""Tuples, formats, updates, `value_and_grad` and `check_nan` in JAX."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opgraft as og
from framework_ops import WAVE
from signature_ops import COUNT, DOUBLE, FORMATS, ROOTS, WINDOW, WRITE

X = np.arange(24, dtype=np.float32).reshape(4, 6)


def test_a_real_tuple_may_be_traced():
    window = jax.jit(lambda x, affine: WINDOW(x, stride=(2, 3), affine=affine))
    for affine in (2.0, 5.0), jnp.array([2.0, 5.0]):
        assert_array_equal(window(X, affine), 2 * X[::2, ::3] + 5)
    assert_array_equal(window(X, 3.0), 3 * X[::2, ::3] + 3)
    with pytest.raises(og.ArgumentError, match=r"stride\[0\] is traced"):
        jax.jit(lambda x, stride: WINDOW(x, stride=stride))(X, (2, 3))


def test_outputs_have_their_formats():
    x = jnp.array([1.5, 20.0])
    outputs = jax.jit(FORMATS)(x)
    assert [y.dtype.name for y in outputs] == ["float16", "uint8", "int8", "int32"]
    assert [y.tolist() for y in outputs] == [[2.25, 400], [15, 200], [-1, -20], [0, 1]]
    assert_array_equal(jax.grad(lambda x: FORMATS(x)[0].sum())(x), 2 * x)
    with pytest.raises(og.ArgumentError, match="output y is f64, so set jax_enable_x64"):
        DOUBLE(x, 0.1)


def test_an_update_leaves_an_input_that_is_not_donated():
    cache = jnp.asarray(X)
    for write in WRITE, jax.jit(WRITE, static_argnames="at"):
        assert_array_equal(write(cache, -cache[0], at=2), cache.at[2].set(-cache[0]))
    assert_array_equal(cache, X)


def test_an_update_takes_the_memory_of_an_input_that_is_donated():
    # The first input is not read, so the operands are not numbered as the inputs are.
    count = jax.jit(COUNT, donate_argnames="seen")
    arguments = jnp.zeros(4096), jnp.ones(4096, jnp.int16), jnp.array([2, 2, 0])
    assert " copy(" not in count.lower(*arguments).compile().as_text()
    address = arguments[1].unsafe_buffer_pointer()
    now = count(*arguments)
    assert (now.dtype, now[:4].tolist()) == (jnp.int16, [2, 1, 3, 1])
    assert now.unsafe_buffer_pointer() == address


def test_one_array_may_be_updated_twice_and_read_beside():
    both = og.op("""
    op both(x[N], z[N]) -> a updates x, b updates x {
      for i < N { a[i] += z[N - 1 - i] }
      b[0] = z[1]
    }""")
    a, b = jax.jit(lambda x: both(x, x), donate_argnums=0)(jnp.array([1.0, 2.0, 4.0]))
    assert (a.tolist(), b.tolist()) == ([5, 4, 5], [2, 2, 4])


def test_an_update_is_differentiable_and_can_be_mapped():
    def slopes(write):
        loss = lambda cache, token: jnp.sum(jnp.sin(write(cache, token)))  # noqa: E731
        return jax.jit(jax.vmap(jax.grad(loss, (0, 1)), (None, 0)))(X, X[:2] / 7)

    expected = slopes(lambda cache, token: cache.at[1].set(token))
    jax.tree.map(partial(assert_allclose, atol=1e-6), slopes(partial(WRITE, at=1)), expected)


def test_into_says_what_to_do_instead():
    with pytest.raises(og.Error, match=r"into cannot write to a jax.*donate_argnames"):
        WRITE.into(jnp.asarray(X), jnp.asarray(X), X[0], at=0)


def test_value_and_grad():
    x, w = X / 24, X[1] / 9
    (y, _), gradients = jax.jit(WAVE.value_and_grad)(x, w)
    assert_allclose(y, np.sin(x * w), atol=1e-6)
    assert_allclose(gradients["x"], w * np.cos(x * w) + np.exp(w), rtol=1e-5)


def test_check_nan_holds_forward_and_backward():
    x = jnp.array([4.0, 0.0])
    with og.options(check_nan=True):
        assert ROOTS(x).tolist() == [8, 0]
        for _ in range(2):
            with pytest.raises(og.NanError, match=r"^roots, line 3: sqrt\(-4.0\) is NaN, where i"):
                ROOTS(-x)
        with pytest.raises(og.NanError, match=r"line 3: .* is NaN, where i = 1"):
            jax.grad(lambda x: ROOTS(x).sum())(x)
        with pytest.raises(jax.errors.JaxRuntimeError, match=r"line 3: sqrt\(-4.0\) is NaN"):
            jax.jit(ROOTS)(-x).block_until_ready()
