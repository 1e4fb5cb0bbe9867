"""PyTorch tensors and autograd, on each back end."""

import gc
import itertools
import weakref

import pytest
import torch
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import opgraft as og
from binding_ops import ATTRIBUTES, COPY, GATHER, MULTIPLY, PEAK, TOTAL
from opgraft._core.definition import Definition


@pytest.fixture
def leaf(backend):
    def make(*shape, dtype=torch.float64):
        return torch.randn(shape, dtype=dtype, device=backend.device, requires_grad=True)

    return make


def saved_by(function):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        function()
    return [tensor.data_ptr() for tensor in saved]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_every_real_type(leaf, dtype):
    x, a = leaf(4, 5, dtype=dtype), leaf(5, dtype=torch.float32)
    y = MULTIPLY(x, a)
    assert_close(y, (x * a).to(dtype))
    y.sum().backward()
    assert_close(x.grad, a.to(dtype).expand(4, 5))
    assert_close(a.grad, x.float().sum(0))


VIEWS = {
    "transposed": lambda x: x.T,
    "sliced": lambda x: x[1::2, 3:],
    "expanded": lambda x: x[0].expand(3, 8),
    "offset": lambda x: x.flatten()[1:],
    "empty": lambda x: x[:0],
    "no axes": lambda x: x[1, 1],
    "lazily negated": lambda x: torch.complex(x, x).conj().imag,
}


@pytest.mark.parametrize("view", VIEWS)
def test_any_view_works_as_an_input_and_as_a_cotangent(leaf, view):
    x, a, cotangent = VIEWS[view](leaf(6, 8)), leaf(), VIEWS[view](leaf(6, 8))
    ours, theirs = MULTIPLY(x, a), x * a
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(y, (x, a), cotangent) for y in (ours, theirs)))


def test_channels_last_stays_so(leaf):
    x = leaf(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    y = COPY(x)
    assert y.stride() == x.stride()
    assert torch.autograd.grad(y.sum(), x)[0].stride() == x.stride()


def test_lists_and_numbers_go_to_the_tensors_device(leaf):
    x = leaf(3, dtype=torch.float32)
    assert_close(MULTIPLY(0.1, x), 0.1 * x)
    assert_close(GATHER(x, [2, 0]), x[[2, 0]])
    assert_close(MULTIPLY.pullback(x, 2)[1]([1, 0, 1])["a"], x[0] + x[2])


def test_first_and_second_order(leaf):
    def real_outputs(x, w):
        return PEAK(x, w)[::2]

    inputs = leaf(3, 4), leaf(4)
    assert torch.autograd.gradcheck(real_outputs, inputs, nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(real_outputs, inputs, nondet_tol=1e-12)


def test_second_order_through_broadcasts_and_unread_inputs(leaf):
    assert torch.autograd.gradgradcheck(MULTIPLY, (leaf(2, 3), leaf(3)), nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(GATHER, (leaf(3), [1, 1, 0]), nondet_tol=1e-12)


def test_fourth_order(leaf):
    sine = og.op("op sine(x[N]; k = 1.0) -> y[N] { y[i] = sin(k * x[i]) }")
    x = leaf(3)
    y = sine(x, k=2)
    for _ in range(4):
        (y,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    assert_close(y, 16 * torch.sin(2 * x))


def test_ints_and_bools_are_not_differentiable(leaf):
    outputs = PEAK(leaf(3, 4), leaf(4))
    assert [output.requires_grad for output in outputs] == [True, False, True, False]
    sign = og.op("op positive(x[N]) -> y[N]: bool { y[i] = x[i] > 0 }")
    x = leaf(5)
    assert_close(sign(x), x > 0)


def test_an_unused_output_has_a_zero_cotangent(leaf):
    x, w = leaf(3, 4), leaf(4)
    PEAK(x, w)[2].sum().backward()
    assert_close(x.grad, x.cos() * w)


def test_a_cotangent_with_no_memory(leaf):
    x = leaf(3)
    torch.sgn(MULTIPLY(x, x)).sum().backward()
    assert_close(x.grad, torch.zeros_like(x))


def test_only_what_the_gradient_reads_is_saved(leaf):
    x, a = leaf(3), leaf(3)
    assert saved_by(lambda: COPY(x)) == []
    assert saved_by(lambda: MULTIPLY(x, a.detach())) == [a.data_ptr()]
    assert saved_by(lambda: MULTIPLY(x, a)) == [x.data_ptr(), a.data_ptr()]


def test_what_is_not_saved_is_freed(leaf):
    x = leaf(3)
    between = 2 * x
    alive = weakref.ref(between)
    gc.disable()
    try:
        y = MULTIPLY(between, 3)
        del between
        assert alive() is None
    finally:
        gc.enable()
    y.sum().backward()
    assert_close(x.grad, torch.full_like(x, 6))


def test_only_the_gradients_asked_for_are_computed(leaf, monkeypatch):
    x, a = leaf(3), leaf(3)
    between = a + 0
    y, frozen = MULTIPLY(x, between).sum(), MULTIPLY(x.detach(), a).sum()
    asked, original = [], Definition.vjp
    monkeypatch.setattr(Definition, "vjp", lambda op, wrt: asked.append(wrt) or original(op, wrt))
    assert_close(torch.autograd.grad(y, x, retain_graph=True)[0], a)
    assert_close(torch.autograd.grad(y, between, retain_graph=True)[0], x)
    y.backward(inputs=[a], retain_graph=True)
    y.backward()
    frozen.backward()
    assert asked == [("x",), ("a",), ("a",), ("x", "a"), ("a",)]
    assert_close((x.grad, a.grad), (a, 3 * x))


def test_changing_a_saved_input_is_caught(leaf):
    x = leaf(3) + 0
    u = TOTAL(x)
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        u.backward()


def test_an_output_may_be_changed_in_place(leaf):
    x = leaf(3)
    MULTIPLY(x, 2).relu_().sum().backward()
    assert_close(x.grad, 2.0 * (x > 0).double())


def test_a_backward_pass_has_the_attributes_of_its_forward_pass(leaf):
    x = leaf(3)
    (ATTRIBUTES(x, gain=2, times=3) + ATTRIBUTES(x, gain=5, mode="square")).sum().backward()
    assert_close(x.grad, 6 + 10 * x)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_nothing_is_recorded_without_grad_mode(leaf, mode):
    x = leaf(3)
    with mode():
        assert not MULTIPLY(x, x).requires_grad


def test_grad_and_pullback_are_unseen_by_autograd(leaf):
    x = leaf(3)
    u, pull = TOTAL.pullback(x)
    for gradient in TOTAL.grad(x)["x"], pull(torch.ones_like(u, dtype=torch.float16))["x"]:
        assert_close(gradient, 2 * x)
        assert not gradient.requires_grad
    assert not u.requires_grad


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(leaf, reentrant):
    x, a = leaf(3), leaf(3)
    checkpoint(lambda x, a: TOTAL(MULTIPLY(x, a)), x, a, use_reentrant=reentrant).backward()
    assert_close((x.grad, a.grad), (2 * x * a * a, 2 * a * x * x))


def test_autocast_casts_nothing(backend, leaf):
    x = leaf(3, dtype=torch.float32)
    with torch.autocast(backend.device, torch.bfloat16):
        assert_close(MULTIPLY(x, x), x * x)


def test_a_model_trains_as_with_pytorchs_own_ops(backend):
    snake = og.op("""op snake(x[N, C], alpha[C]) -> y like x {
      y[n, c] = x[n, c] + sin(alpha[c] * x[n, c]) ** 2 / alpha[c]
    }""")

    def losses(activation):
        torch.manual_seed(0)
        placement = {"device": backend.device, "dtype": torch.float64}
        first, last = torch.nn.Linear(1, 16, **placement), torch.nn.Linear(16, 1, **placement)
        alpha = torch.nn.Parameter(torch.ones(16, **placement))
        optimizer = torch.optim.Adam([*first.parameters(), *last.parameters(), alpha], lr=0.03)
        x = torch.linspace(-2, 2, 32, **placement)[:, None]
        for _ in range(100):
            loss = (last(activation(first(x), alpha)) - torch.sin(2 * x)).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item()

    ours = list(losses(snake))
    assert ours[-1] < ours[0] / 20
    assert_close(ours, list(losses(lambda x, alpha: x + torch.sin(alpha * x) ** 2 / alpha)))


def test_a_call_is_not_mistaken_for_the_one_before():
    plain = torch.arange(4.0).reshape(2, 2)
    others = [
        plain.T,
        plain.reshape(1, 4),
        plain.double(),
        plain._neg_view(),
        plain.to("meta"),
        plain.clone().requires_grad_(),
    ]
    twice = og.op("op twice(x[...]) -> y like x { y = 2 * x }")
    for other, is_recording in itertools.product(others, (False, True)):
        with torch.set_grad_enabled(is_recording):
            for x in plain, other, other, plain:
                y = twice(x)
                assert_close(y, 2 * x)
                assert y.requires_grad == (is_recording and x.requires_grad)
