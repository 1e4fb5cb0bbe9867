"""Real attributes that change from call to call, or that JAX traces."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opgraft as og
from binding_ops import ATTRIBUTES
from opgraft._frameworks.jax import lowering

ECHO = og.op("op echo(x[]; first: real, second = 1.0) -> a[], b[] { a = first; b = second }")
SINE = og.op("op sine(x[N]; k = 1.0) -> y[N] { y[i] = sin(k * x[i]) }")

enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64


@pytest.fixture(autouse=True, params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def _on_each_device(request):
    with jax.default_device(jax.devices(request.param)[0]):
        yield


@contextlib.contextmanager
def no_compile(caplog):
    caplog.clear()
    with jax.log_compiles():
        yield
    assert [line for line in caplog.messages if line.startswith("Compiling")] == []


def sine(x, k):
    return jnp.sin(k * x)


def test_a_compile_is_noticed(caplog):
    with pytest.raises(AssertionError, match="Compiling"), no_compile(caplog):
        jax.jit(lambda x: x + 1)(1)


EAGER = {
    "a call": lambda f: f,
    "grad": lambda f: jax.grad(lambda x: f(x).sum()),
    "vmap": lambda f: lambda x: jax.vmap(f)(x[None]),
}


@pytest.mark.parametrize("how", EAGER)
def test_a_new_value_in_an_eager_call_compiles_and_keeps_no_program(how, caplog):
    x, steps = jnp.arange(3.0), [1 + step / 8 for step in range(20)]

    def results(f, values):
        return [EAGER[how](lambda x, k=k: f(x, k=k))(x) for k in values]

    results(SINE, steps[:1])
    programs = lowering._compiled.cache_info().currsize
    with no_compile(caplog):
        ours = results(SINE, steps)
    assert lowering._compiled.cache_info().currsize == programs
    assert_allclose(ours, results(sine, steps), atol=1e-5)


def test_a_number_under_jit_is_no_operand_that_a_gpu_would_wait_for():
    assert "ui32" not in jax.jit(lambda x: SINE(x, k=2.0)).lower(jnp.ones(3)).as_text()
    assert "ui32" in jax.jit(SINE).lower(jnp.ones(3), k=2.0).as_text()


def test_a_guard_on_transfers_lets_the_value_through():
    x = jnp.ones(())
    with jax.transfer_guard("disallow"):
        first, _ = ECHO(x, first=3.0)
    assert first == 3


def test_f64_arithmetic_gets_every_bit():
    def echo(first):
        return ECHO(jnp.ones(()), first=first, second=np.e)

    with enable_x64(True):
        for function in echo, jax.jit(echo), jax.jit(echo, static_argnums=0):
            assert [float(each) for each in function(np.pi)] == [np.pi, np.e]


def test_a_traced_f32_arrives_exactly():
    special = np.float32([0.0, -0.0, np.inf, -np.inf, 1e-45, -1e-40, 1.1754944e-38, 3.4028235e38])
    random = np.random.default_rng(0).integers(2**32, size=200, dtype=np.uint32).view(np.float32)
    values = np.concatenate([special, random[~np.isnan(random)]])
    echo = jax.vmap(lambda first: ECHO(jnp.ones(()), first=first)[0])
    assert_array_equal(np.asarray(echo(values)).view(np.uint32), values.view(np.uint32))
    assert np.isnan(echo(np.float32([np.nan])))


@pytest.mark.parametrize("dtype", [jnp.int32, jnp.uint8, jnp.float16, jnp.bfloat16])
def test_a_traced_value_may_be_of_any_type_of_number(dtype):
    assert jax.jit(ECHO)(jnp.ones(()), first=jnp.array(3, dtype))[0] == 3


def loss_of(f):
    return lambda x, k: f(x, k=k).sum()


def rows(x):
    return jnp.stack([x, 2 * x], -1)


TRACED = {
    "jit": lambda f: lambda x, k: f(x, k=k),
    "grad": lambda f: jax.grad(loss_of(f)),
    "grad of jit": lambda f: jax.grad(jax.jit(loss_of(f))),
    "hessian": lambda f: jax.hessian(loss_of(f)),
    "scan": lambda f: jax.grad(
        lambda x, k: jax.lax.scan(lambda x, k: (f(x, k=k), None), x, rows(k))[0].sum()
    ),
    "vmap of the input": lambda f: lambda x, k: jax.vmap(loss_of(f), (1, None))(rows(x), k),
    "vmap of the attribute": lambda f: lambda x, k: jax.vmap(loss_of(f), (None, 0))(x, rows(k)),
    "grad of vmap of both": lambda f: jax.grad(
        lambda x, k: jax.vmap(loss_of(f), (1, 0))(rows(x), rows(k)).prod()
    ),
    "vmap of grad of jit": lambda f: (
        lambda x, k: jax.vmap(jax.grad(jax.jit(loss_of(f))), (None, 0))(x, rows(k))
    ),
    "a stopped gradient": lambda f: jax.grad(
        lambda x, k: k * loss_of(f)(x, jax.lax.stop_gradient(k)), 1
    ),
}


@pytest.mark.parametrize("how", TRACED)
def test_a_traced_value_under_each_transformation(how):
    ours, theirs = (jax.jit(TRACED[how](f)) for f in (SINE, sine))
    for k in 0.5, 1.25:
        assert_allclose(ours(jnp.arange(3.0), k), theirs(jnp.arange(3.0), k), atol=1e-5)


def test_a_traced_value_in_a_gradient_of_our_own():
    x = jnp.arange(3.0)
    assert_allclose(jax.jit(SINE.grad)(x, k=2.0)["x"], 2 * np.cos(2 * np.arange(3)), atol=1e-5)


@pytest.mark.parametrize("around", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_derivative_in_an_attribute_is_refused(around):
    loss = around(lambda k: SINE(jnp.ones(2), k=k).sum())
    hint = r"sine: attribute k needs a gradient, .* declare it as the input k\[\]"
    for derivative in jax.grad, jax.jacfwd:
        with pytest.raises(og.ArgumentError, match=hint):
            derivative(loss)(1.0)


def test_each_value_must_meet_the_requirements():
    x, jitted = jnp.ones(2), jax.jit(ATTRIBUTES)
    message = r"the gain may not be negative \(got gain = -1"
    assert ATTRIBUTES(x, gain=1.0)[0] == jitted(x, gain=1.0)[0] == 1.5
    with pytest.raises(og.ArgumentError, match=message):
        ATTRIBUTES(x, gain=-1.0)
    with pytest.raises(og.ArgumentError, match=message):
        jax.jit(lambda x: ATTRIBUTES(x, gain=-1.0))(x)
    with pytest.raises(Exception, match=message):
        jitted(x, gain=-1.0).block_until_ready()


def test_a_default_that_is_not_used_need_not_meet_the_requirements():
    op = og.op('op f(x[]; by = 0.0) -> y[] { require by > 0, "by is not positive"; y = x / by }')
    assert op(jnp.ones(()), by=2.0) == jax.jit(op)(jnp.ones(()), by=2.0) == 0.5


@pytest.mark.parametrize(("name", "value"), [("times", 2), ("negate", True), ("mode", 1)])
def test_any_other_traced_attribute_gets_a_hint(name, value):
    hint = f"attribute {name} is traced, but only a real attribute may be, .* static_argnames"
    with pytest.raises(og.ArgumentError, match=hint):
        jax.jit(ATTRIBUTES)(jnp.ones(2), gain=1.0, **{name: value})


def test_a_traced_value_that_does_not_fit_is_refused():
    with pytest.raises(og.ArgumentError, match="k must be a real, but got a traced bool"):
        jax.jit(SINE)(jnp.ones(2), k=True)
    with pytest.raises(og.ArgumentError, match=r"k must be one value, but got shape \[2\]"):
        jax.jit(SINE)(jnp.ones(2), k=jnp.ones(2))
    with pytest.raises(og.ArgumentError, match="k is traced, so an input must be an array of its"):
        jax.jit(lambda k: SINE(np.ones(2), k=k))(1.0)
