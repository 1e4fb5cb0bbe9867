"""An output with no cotangent, or an input with no tangent, takes no part in a derivative."""

import pytest
import torch
from torch import func
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import opgraft as og
from unused_outputs import APART, CASES, SUM, TWO

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning"
)


@pytest.fixture
def interpreted():
    with og.options(backend="reference"):
        yield


def point(device="cpu"):
    return torch.tensor([0.0, 2.0], dtype=torch.float64, device=device)


def summed(f):
    return lambda x: f(x).sum()


def by_autograd(f, order=1):
    def derivative(x):
        x = x.clone().requires_grad_()
        y = f(x)
        for _ in range(order):
            (y,) = torch.autograd.grad(y.sum(), x, create_graph=order > 1)
        return y

    return derivative


def by_backward(f):
    def gradient(x):
        x = x.clone().requires_grad_()
        f(x).sum().backward()
        return x.grad

    return gradient


def exported(f):
    class Model(torch.nn.Module):
        def forward(self, x):
            return f(x)

    return torch.export.export(Model(), (point(),), strict=False).module()


def compiled(f):
    torch.compiler.reset()
    return torch.compile(f, fullgraph=True, backend="aot_eager")


ROUTES = {
    "twice": lambda f: by_autograd(f, order=2),
    "grad": lambda f: func.grad(summed(f)),
    "vjp": lambda f: lambda x: func.vjp(f, x)[1](x + 1),
    "jvp": lambda f: lambda x: func.jvp(f, (x,), (x + 1,)),
    "jacrev": func.jacrev,
    "hessian": lambda f: func.hessian(summed(f)),
    "jacrev of jacfwd": lambda f: func.jacrev(func.jacfwd(f)),
    "vmap of grad": lambda f: lambda x: func.vmap(func.grad(summed(f)))(torch.stack([x, 2 * x])),
    "grad of vmap": lambda f: lambda x: func.grad(summed(func.vmap(f)))(torch.stack([x, 2 * x])),
    "batched cotangents": lambda f: (
        lambda x: torch.autograd.functional.jacobian(f, x, vectorize=True)
    ),
    "checkpoint": lambda f: by_autograd(lambda x: checkpoint(f, x, use_reentrant=False)),
    "reentrant checkpoint": lambda f: by_backward(lambda x: checkpoint(f, x, use_reentrant=True)),
    "compile": lambda f: by_autograd(compiled(f)),
    "export": lambda f: by_autograd(exported(f)),
}


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_on_each_back_end(case, backend):
    assert_close(*(by_autograd(f)(point(backend.device)) for f in CASES[case]))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("route", ROUTES)
def test_every_route(route, case, interpreted):
    assert_close(*(ROUTES[route](f)(point()) for f in CASES[case]))


def test_an_exported_program_sees_which_of_its_results_are_used(interpreted):
    program = exported(TWO)
    assert by_autograd(lambda x: program(x)[0])(point()).tolist() == [0, 4]


def test_a_gradient_that_the_second_pass_does_not_use(interpreted):
    a, b = point().requires_grad_(), point().requires_grad_()
    d_a, _ = torch.autograd.grad(SUM(a, b).sum(), (a, b), create_graph=True)
    assert [each.tolist() for each in torch.autograd.grad(d_a.sum(), (a, b))] == [[2, 2], [0, 0]]


def test_a_leaf_of_only_the_unused_output_has_a_gradient_of_zero(interpreted):
    a, b = point().requires_grad_(), point().requires_grad_()
    gradients = torch.autograd.grad(APART(a, b)[0].sum(), (a, b))
    assert [each.tolist() for each in gradients] == [[0, 4], [0, 0]]


@pytest.mark.parametrize(
    "f", [SUM, lambda a, b: (lambda p, q: p + q.sqrt())(*APART(a, b))], ids=["inside", "after"]
)
def test_an_input_with_no_tangent(f, interpreted):
    x, one = point(), torch.ones_like(point())
    assert func.jvp(lambda a: f(a, x), (x,), (one,))[1].tolist() == [0, 4]
    with forward_ad.dual_level():
        y = f(forward_ad.make_dual(x, one), x)
        assert forward_ad.unpack_dual(y).tangent.tolist() == [0, 4]


def test_an_output_with_no_tangent_keeps_its_other_derivatives(interpreted):
    def derivatives(apart):
        def f(a, b):
            p, q = apart(a, b)
            return (p * q.mul_(a)).sum()

        inner = func.jacfwd(f, 0)
        return [outer(inner, 1)(point() + 1, point()) for outer in (func.jacfwd, func.jacrev)]

    assert_close(derivatives(APART), derivatives(lambda a, b: (a**2, 2 * b)))
