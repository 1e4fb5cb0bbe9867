"""What a checkpoint computes again has the options of the first time."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import opgraft as og
from binding_ops import MULTIPLY, run_python
from opgraft._core.library import lib
from opgraft._core.options import Options, current_options

SCATTER = og.op("op scatter(x[N], at[N]: int) -> y[4] { for i < N { y[at[i]] += x[i] } }")

CHOSEN = {"backend": "reference", "deterministic": True}
EXPECTED = Options(deterministic=True, backend=lib.OG_BACKEND_REFERENCE)


class _ByHand(torch.autograd.Function):
    """A checkpoint such as libraries for large models bring."""

    @staticmethod
    def forward(ctx, function, x):
        ctx.function, ctx.x = function, x.detach().requires_grad_()
        return function(x)

    @staticmethod
    def backward(ctx, cotangent):
        with torch.enable_grad():
            return None, torch.autograd.grad(ctx.function(ctx.x), ctx.x, cotangent)[0]


KINDS = {
    "reentrant": partial(checkpoint, use_reentrant=True),
    "not reentrant": partial(checkpoint, use_reentrant=False),
}


class Square:
    def __init__(self):
        self.seen = []

    def __call__(self, x):
        self.seen.append(current_options())
        return MULTIPLY(x, x)


def on_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(function).result()


def under_other_options(function):
    with og.options(backend="compiled", deterministic=False):
        function()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("run", [lambda f: f(), on_another_thread, under_other_options])
def test_wherever_the_backward_pass_runs(kind, run):
    square, x = Square(), torch.tensor(3.0, requires_grad=True)
    with og.options(**CHOSEN):
        y = KINDS[kind](square, x)
    run(y.backward)
    assert (square.seen, x.grad, current_options()) == ([EXPECTED] * 2, 6, Options())


@pytest.mark.parametrize("kind", KINDS)
def test_a_block_inside_holds_for_only_its_own_calls(kind):
    inside, outside, x = Square(), Square(), torch.tensor(2.0, requires_grad=True)

    def layers(x):
        y = outside(x)
        with og.options(deterministic=True):
            return KINDS[kind](inside, y)

    with og.options(backend="reference"):
        y = KINDS[kind](layers, x)
    y.backward()
    assert set(inside.seen) == {EXPECTED}
    assert set(outside.seen) == {EXPECTED._replace(deterministic=False)}
    assert x.grad == 32


def test_a_block_keeps_backward_passes_on_its_thread():
    with og.options(deterministic=True):
        assert not torch.autograd.is_multithreading_enabled()
    assert torch.autograd.is_multithreading_enabled()


def test_pytorch_may_be_imported_inside_the_block():
    script = """
        import opgraft as og

        with og.options(backend="reference"):
            import torch

            og.ops.scale(torch.ones(1), 2)
            print(torch.autograd.is_multithreading_enabled())
        print(torch.autograd.is_multithreading_enabled())
    """
    assert run_python(script).split() == ["False", "True"]


@pytest.mark.gpu
@pytest.mark.parametrize("kind", [*KINDS, "by hand"])
def test_a_deterministic_scatter_gives_the_same_gradient_each_time(kind):
    x = torch.randn(1 << 20, device="cuda", requires_grad=True)
    at = torch.randint(4, x.shape, device="cuda")

    def gradient(around):
        x.grad = None
        with og.options(deterministic=True):
            around(lambda x: SCATTER(x, at).square(), x).sum().backward()
        return x.grad

    expected = gradient(lambda function, x: function(x))
    for _ in range(5):
        assert torch.equal(gradient(KINDS.get(kind, _ByHand.apply)), expected)
