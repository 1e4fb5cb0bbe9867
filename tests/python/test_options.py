"""Where options hold, and where they do not."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import opgraft as og
from binding_ops import MULTIPLY
from opgraft._core.library import lib
from opgraft._core.options import Options, current_options

REFERENCE = Options(backend=lib.OG_BACKEND_REFERENCE)


@pytest.fixture
def op():
    """An op with no plans yet."""
    return og.op(MULTIPLY.source)


@pytest.fixture
def torch_flag():
    yield torch.use_deterministic_algorithms
    torch.use_deterministic_algorithms(False)


def test_blocks_nest_and_end():
    with og.options(backend="reference"):
        with og.options(deterministic=True):
            assert current_options() == REFERENCE._replace(deterministic=True)
        with pytest.raises(KeyError), og.options(backend="compiled"):
            raise KeyError
        assert current_options() == REFERENCE
    assert current_options() == Options()


def test_options_stay_in_their_thread():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with og.options(backend="reference"):
            assert pool.submit(current_options).result() == Options()


def test_options_stay_in_their_task():
    async def under(**options):
        with og.options(**options):
            await asyncio.sleep(0)
            return current_options()

    async def both():
        return await asyncio.gather(under(backend="reference"), under(deterministic=True))

    assert asyncio.run(both()) == [REFERENCE, Options(deterministic=True)]


def test_the_reference_compiles_nothing(op):
    before = og.stats()
    with og.options(backend="reference"):
        assert op([[2.0]] * 11, 3)[0, 0] == 6
    assert og.stats() == before | {"launches": before["launches"] + 1}


def test_a_backward_pass_runs_under_the_options_of_its_forward_pass(op, calls):
    x = torch.ones(3, requires_grad=True)
    with og.options(backend="reference", deterministic=True):
        y = op(x, x)
        _, pull = op.pullback([1.0], 2)
    with og.options(backend="compiled"):
        (gradient,) = torch.autograd.grad(y.sum(), x, create_graph=True)
        gradient.sum().backward()
        pull([1.0])
    assert [(call.backend, call.deterministic) for call in calls] == [
        (lib.OG_BACKEND_REFERENCE, 1)
    ] * 5


def test_pytorchs_deterministic_flag_counts_at_each_call(op, calls, torch_flag):
    x = torch.ones(3, requires_grad=True)
    with og.options(backend="reference"):
        y = op(x, 2)
        torch_flag(True)
        op(x, 2)
        y.sum().backward()
    assert [call.deterministic for call in calls] == [0, 1, 1]


def test_a_deterministic_plan_shows_the_kernels_that_serve_its_whole_range():
    total = og.op("op total(x[N]) -> y[] { y[] = sum(x[i] for i < N) }")

    def sources():
        return {total.plan(torch.ones(count)).emit("sm_90") for count in (5001, 6001)}

    assert len(sources()) == 2
    with og.options(deterministic=True):
        assert len(sources()) == 1
