"""The option `precision`, and the frameworks' settings that turn it on."""

import jax
import jax.numpy as jnp
import pytest
import torch

import opgraft as og
from opgraft._core.library import lib

SOURCE = "op matmul(a[N, K], b[K, M]) -> y[N, M] { y[n, m] = sum(a[n, k] * b[k, m] for k < K) }"
FULL, FAST = lib.OG_PRECISION_FULL, lib.OG_PRECISION_FAST


@pytest.fixture
def matmul():
    """An op with no plans yet."""
    return og.op(SOURCE)


@pytest.fixture
def set_torch_precision():
    yield torch.set_float32_matmul_precision
    torch.set_float32_matmul_precision("highest")


def test_fast_precision_takes_one_product_of_tf32_where_full_takes_three(matmul):
    plan = matmul.plan
    a = torch.empty(2048, 2048, device="meta")
    assert "as tf32 in 3 parts" in plan(a, a).explain("sm_90")
    with og.options(precision="fast"):
        assert "as tf32\n" in plan(a, a).explain("sm_90")


def test_an_unknown_precision():
    message = "precision must be 'full' or 'fast', but got 'high'"
    with pytest.raises(og.ArgumentError, match=message), og.options(precision="high"):
        pass


def test_a_backward_pass_has_the_precision_of_its_forward_pass(matmul, calls):
    a = torch.ones(2, 2, requires_grad=True)
    with og.options(precision="fast"):
        y = matmul(a, a)
    y.sum().backward()
    assert {call.precision for call in calls} == {FAST}


def test_pytorchs_setting_counts_unless_the_option_is_given(matmul, calls, set_torch_precision):
    a = torch.ones(2, 2)
    matmul(a, a)
    set_torch_precision("high")
    matmul(a, a)
    with og.options(precision="full"):
        matmul(a, a)
    assert [call.precision for call in calls] == [FULL, FAST, FULL]


@pytest.mark.parametrize(
    ("setting", "is_fast"), [(None, False), ("highest", False), ("high", True)]
)
def test_jaxs_setting_reaches_the_lowered_call(matmul, setting, is_fast):
    a = jnp.ones((2, 2))
    with jax.default_matmul_precision(setting):
        assert (" fast " in jax.jit(matmul).lower(a, a).as_text()) == is_fast
        assert (jax.jit(matmul)(a, a) == 2).all()


@pytest.mark.gpu
def test_the_error_is_that_of_f32_or_of_tf32(matmul, set_torch_precision):
    a, b = torch.randn(2, 2048, 2048, device="cuda")
    exact = a.double() @ b.double()

    def error():
        return (matmul(a, b) - exact).norm() / exact.norm()

    assert error() < 1e-6
    set_torch_precision("high")
    assert 1e-5 < error() < 5e-4
