"""An output with no cotangent, or an input with no tangent, takes no part in a derivative."""

import jax
import jax.numpy as jnp
import pytest
from numpy.testing import assert_allclose

import opgraft as og
from unused_outputs import APART, CASES, SUM, TWO


def point():
    return jnp.array([0.0, 2.0])


def gradient(f):
    return jax.grad(lambda x: f(x).sum())


def scanned(f):
    return lambda x: jax.lax.scan(lambda total, row: (total + f(row), None), x, rows(x))[0]


def rows(x):
    return jnp.stack([x, 2 * x])


ROUTES = {
    "grad of jit": lambda f: gradient(jax.jit(f)),
    "twice": lambda f: gradient(gradient(f)),
    "jvp": lambda f: lambda x: jax.jvp(f, (x,), (x + 1,))[1],
    "linearize": lambda f: lambda x: jax.linear_transpose(jax.linearize(f, x)[1], x)(x + 1)[0],
    "hessian": lambda f: jax.hessian(lambda x: f(x).sum()),
    "jacrev of jacfwd": lambda f: jax.jacrev(jax.jacfwd(f)),
    "vmap of grad": lambda f: lambda x: jax.vmap(gradient(f))(rows(x)),
    "grad of vmap": lambda f: lambda x: gradient(jax.vmap(f))(rows(x)),
    "grad of vmap of jit": lambda f: lambda x: gradient(jax.vmap(jax.jit(f)))(rows(x)),
    "scan": lambda f: gradient(scanned(f)),
    "checkpoint": lambda f: gradient(jax.checkpoint(f)),
}


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("case", CASES)
def test_the_gradient_on_each_device(case, device):
    with jax.default_device(jax.devices(device)[0]):
        ours, theirs = map(gradient, CASES[case])
        assert_allclose(ours(point()), theirs(point()), equal_nan=False)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("route", ROUTES)
def test_every_route(route, case):
    ours, theirs = map(ROUTES[route], CASES[case])
    with og.options(backend="reference"):
        assert_allclose(jax.jit(ours)(point()), jax.jit(theirs)(point()), equal_nan=False)


@pytest.mark.parametrize(
    "around",
    [jax.jit, jax.checkpoint, lambda op: lambda x: jax.lax.map(op, x[None])],
    ids=["jit", "checkpoint", "scan"],
)
def test_an_output_that_is_dropped_further_out(around):
    with og.options(backend="reference"):
        assert gradient(lambda x: around(lambda x: TWO(x))(x)[0])(point()).tolist() == [0, 4]


@pytest.mark.parametrize(
    "f", [SUM, lambda a, b: (lambda p, q: p + jnp.sqrt(q))(*APART(a, b))], ids=["inside", "after"]
)
def test_an_input_with_no_tangent(f):
    with og.options(backend="reference"):
        assert jax.jvp(lambda a: f(a, point()), (point(),), (jnp.ones(2),))[1].tolist() == [0, 4]
