"""What PyTorch cannot do with an op is refused, and never answered wrongly."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

import opgraft as og
from binding_ops import ATTRIBUTES, MULTIPLY, TOTAL, run_python

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

X = torch.tensor([1.0, 2.0, 3.0])


class Tagged(torch.Tensor):
    pass


class Model(torch.nn.Module):
    def forward(self, x):
        return TOTAL(x)


def total(x):
    return TOTAL(x)


def with_tangent(function, x=X):
    with forward_ad.dual_level():
        return function(forward_ad.make_dual(x, x))


def batched_cotangents():
    x = X.clone().requires_grad_()
    torch.autograd.grad(TOTAL(x), x, torch.ones(2), is_grads_batched=True)


def subclass_as_cotangent():
    TOTAL(X.clone().requires_grad_()).backward(torch.ones(()).as_subclass(Tagged))


REFUSALS = {
    "func.grad": ("torch.func", lambda: torch.func.grad(total)(X)),
    "func.vmap": ("torch.func", lambda: torch.func.vmap(total)(X[None])),
    "func.jvp": ("torch.func", lambda: torch.func.jvp(total, (X,), (X,))),
    "func.functionalize": ("torch.func", lambda: torch.func.functionalize(total)(X)),
    "func over op.grad": ("torch.func", lambda: torch.func.vmap(lambda x: TOTAL.grad(x))(X[None])),
    "forward mode": ("forward-mode AD", lambda: with_tangent(total)),
    "forward mode in an attribute": (
        "needs a gradient",
        lambda: with_tangent(lambda gain: ATTRIBUTES(X, gain=gain), X[0]),
    ),
    "jit.trace": ("torch.jit.trace", lambda: torch.jit.trace(total, X)),
    "make_fx": ("make_fx", lambda: make_fx(total)(X)),
    "fake tensors": ("fake tensors", lambda: make_fx(total, tracing_mode="fake")(X)),
    "export": ("torch.export", lambda: torch.export.export(Model(), (X,), strict=False)),
    "subclass": ("input x must be a plain Tensor", lambda: total(X.as_subclass(Tagged))),
    "subclass as a cotangent": ("a cotangent must be a plain Tensor", subclass_as_cotangent),
    "sparse": ("input a must be a strided tensor", lambda: MULTIPLY(X, X.to_sparse())),
    "sparse beside a number": ("x must be a strided", lambda: MULTIPLY(X[None].to_sparse_csr(), 2)),
    "nested": ("x must be a strided", lambda: total(torch.nested.nested_tensor([X, X[1:]]))),
    "batched cotangents": ("nested or batched", batched_cotangents),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals(case):
    message, attempt = REFUSALS[case]
    with pytest.raises(og.Error, match=message):
        attempt()


def test_forward_mode_elsewhere_is_no_obstacle():
    assert with_tangent(lambda _: total(X)) == 14


def test_a_mode_that_only_watches_is_no_obstacle():
    with FlopCounterMode(display=False):
        assert total(X) == 14


def test_compile_breaks_its_graph_at_an_op():
    @torch.compile(backend="aot_eager")
    def model(x, gain):
        return TOTAL(og.ops.scale(ATTRIBUTES(x.sin(), gain=gain, shift=0), 0.5)).sqrt()

    for size in range(2, 6):
        x = torch.randn(size, dtype=torch.float64, requires_grad=True)
        ours, theirs = model(x, size / 3), (x.sin() * size / 6).norm()
        assert_close(ours, theirs)
        assert_close(torch.autograd.grad(ours, x), torch.autograd.grad(theirs, x))


def test_the_adapter_needs_none_of_pytorchs_private_names():
    script = """
        import torch
        import opgraft as og

        private, torch._C = torch._C, object()
        import opgraft._torch
        torch._C = private

        x, a = (torch.tensor(value, requires_grad=True) for value in (2.0, 3.0))
        og.ops.scale(x, a).backward()
        print(x.grad.item(), a.grad.item())
    """
    assert run_python(script) == "3.0 2.0\n"
