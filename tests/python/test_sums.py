"""Sums are accurate at full size, and repeatable to the bit in deterministic mode."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import torch

import opgraft as og

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]

ROWS = "op rows(table[P, F], at[K]: int) -> y[K, F] { y[k, f] = table[at[k], f] }"
HISTOGRAM = "op histogram(x[N], at[N]: int) -> h[64] { for n < N { h[at[n]] += x[n] } }"


@pytest.mark.parametrize("device", DEVICES)
def test_the_energy_of_32768_bodies_is_accurate(device):
    # On a lattice, f64 need only count the pairs that have each displacement.
    side = 32
    steps = np.stack(np.meshgrid(*[np.arange(1 - side, side)] * 3), -1)
    pairs = (side - abs(steps)).prod(-1)
    exact = -(pairs / np.sqrt(((steps / side) ** 2).sum(-1) + 1e-3)).sum()

    lattice = torch.cartesian_prod(*[torch.arange(side) / side] * 3)
    bodies = lattice[torch.randperm(len(lattice))].to(device)
    energy = og.ops.potential(bodies, eps=1e-3)
    assert energy.dtype == torch.float32
    assert energy.item() == pytest.approx(exact, rel=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_the_gradient_of_a_factor_over_2_to_the_26_elements_is_accurate(device):
    x = torch.rand(2**26, device=device, requires_grad=True)
    a = torch.ones(1, device=device, requires_grad=True)
    cotangent = x.detach()
    values = x.numpy(force=True)
    exact = np.einsum("i,i", values, values, dtype=np.float64)
    for wrt in ([a], [a, x]):
        gradient, *_ = torch.autograd.grad(og.ops.scale(x, a), wrt, cotangent)
        assert gradient.item() == pytest.approx(exact, rel=1e-5)


def test_the_cpu_gives_the_same_bits_with_any_number_of_threads():
    program = textwrap.dedent(f"""
        import hashlib, os
        import numpy as np
        import opgraft as og

        dice = np.random.default_rng(0)
        x = dice.standard_normal((8192, 256), np.float32)
        at = dice.integers(64, size=x.shape)
        boxes = np.sort(dice.uniform(0, 64, (64, 2, 2)), 1).reshape(64, 4).astype(np.float32)
        images, batch = x.reshape(2, 256, 64, 64), at[:64, 0] % 2
        with og.options(deterministic=True):
            results = [
                og.op({HISTOGRAM!r})(x.ravel(), at.ravel()),
                og.op({ROWS!r}).vjp()(x[:64], at[:, 0], x),
                *og.ops.scale.vjp()(x, x[0], x),
                og.ops.potential(x[:2048, :3]),
                og.ops.roi_align.grad(images, boxes, batch, out_h=2, out_w=2)["x"],
            ]
        print(len(os.listdir("/proc/self/task")))
        print(*(hashlib.sha256(np.asarray(each).tobytes()).hexdigest() for each in results))
    """)
    digests = set()
    for threads in (1, 2, 7):
        environment = {"OPGRAFT_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
        printed = subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | environment, text=True
        )
        running, digest = printed.splitlines()
        assert int(running) == threads
        digests.add(digest)
    assert len(digests) == 1


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_a_scatter_on_the_gpu_gives_the_same_bits_in_any_order(dtype):
    table = torch.zeros(100, 64, dtype=dtype, device="cuda")
    at = torch.randint(len(table), (2**18,), device="cuda")
    cotangent = torch.randn(len(at), 64, dtype=dtype, device="cuda")
    exact = table.double().index_add(0, at, cotangent.double())

    gradient = og.op(ROWS).vjp()
    with og.options(deterministic=True):
        first = gradient(table, at, cotangent)
        for _ in range(3):
            order = torch.randperm(len(at), device="cuda")
            assert torch.equal(gradient(table, at[order], cotangent[order]), first)
    tolerance = {torch.float32: 1e-6, torch.float64: 1e-12, torch.bfloat16: 1e-2}[dtype]
    assert (first - exact).norm() <= tolerance * exact.norm()


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_aligns_gradients_on_the_gpu_repeat(mode):
    x = torch.randn(2, 32, 40, 40, device="cuda", requires_grad=True)
    corners = 40 * torch.rand(2000, 2, 2, device="cuda")
    boxes = corners.sort(1).values.flatten(1).requires_grad_()
    batch = torch.randint(2, (len(boxes),), device="cuda")
    cotangent = torch.randn(len(boxes), 32, 7, 7, device="cuda")

    def gradients(wrt):
        y = og.ops.roi_align(x, boxes, batch, out_h=7, out_w=7, mode=mode)
        return torch.autograd.grad(y, wrt, cotangent)

    for wrt in ([x], [x, boxes]):
        with og.options(deterministic=True):
            first, *others = (gradients(wrt) for _ in range(4))
        assert all(all(map(torch.equal, first, other)) for other in others)
        for ours, usual in zip(first, gradients(wrt), strict=True):
            assert (ours - usual).norm() <= 1e-4 * usual.norm()


def test_a_plan_shows_deterministic_mode():
    described = "f32[100000]", "i64[100000]"
    assert "fixed point" not in og.op(HISTOGRAM).plan(*described).explain("sm_90")
    with og.options(deterministic=True):
        plan = og.op(HISTOGRAM).plan(*described)
    assert "fixed point" in plan.explain("sm_90")


@pytest.mark.parametrize("length", [40_000, 33_333])
def test_a_long_logsumexp_with_masks_and_infinities(backend, length):
    op = og.op("op f(x[N, V]) -> y[N] { y[n] = logsumexp(x[n, v] for v < V) }")
    x = 30 * torch.randn(5, length, dtype=torch.float64)
    x[1, : length - 7], x[2], x[3, 20_000], x[4, 9] = -torch.inf, -torch.inf, torch.inf, torch.nan
    ours = x.to(backend.device).requires_grad_()
    y = op(ours)
    torch.testing.assert_close(y.cpu(), x.logsumexp(1), equal_nan=True)
    (slopes,) = torch.autograd.grad(y[:2].sum(), ours)
    torch.testing.assert_close(slopes[:2].cpu(), x[:2].detach().softmax(1))
