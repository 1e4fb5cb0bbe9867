"""The profiler, anomaly mode and torch.fx."""

import copy
import pickle

import pytest
import torch
from torch import fx
from torch.testing import assert_close

import opgraft as og
from binding_ops import ATTRIBUTES, GATHER, MULTIPLY
from opgraft._core.options import Options, under
from opgraft._core.runner import Runner
from torch_cases import arguments, ours, theirs, with_gradients

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

ROOT = og.op("op root(x[N]) -> y[N] { y[i] = sqrt(x[i]) }")


class Subclass(torch.Tensor):
    """It takes the dispatcher's route."""


@pytest.fixture(autouse=True)
def _without_a_compiler():
    with og.options(backend="reference"):
        yield


def counts_of(function):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function()
    return {each.key: each.count for each in profile.key_averages()}


@pytest.mark.parametrize("kind", [torch.Tensor, Subclass])
def test_the_profiler_shows_the_ops_name(kind):
    x = torch.ones(2).as_subclass(kind)
    assert counts_of(lambda: ROOT(x))["root"] == 1
    counts = counts_of(lambda: ROOT(x.requires_grad_()).sum().backward())
    assert [counts[name] for name in ("root", "rootBackward", "root_vjp")] == [1, 1, 1]


def test_the_profiler_shows_the_name_in_a_compiled_function():
    compiled = torch.compile(lambda x: ROOT(x).sum(), fullgraph=True, backend="aot_eager")
    x = torch.ones(2, requires_grad=True)
    compiled(x).backward()
    counts = counts_of(lambda: compiled(x).backward())
    assert (counts["root"], counts["root_vjp"]) == (1, 1)


@pytest.mark.parametrize("kind", [torch.Tensor, Subclass])
def test_anomaly_mode_shows_the_ops_name(kind):
    x = torch.tensor([-1.0]).as_subclass(kind).requires_grad_()
    with torch.autograd.detect_anomaly():
        y = ROOT(x).sum()
        with pytest.raises(RuntimeError, match="'rootBackward' returned nan"):
            y.backward()


# ---- torch.fx ------------------------------------------------------------------------------------

AFTERWARDS = {
    "as it is": lambda traced: traced,
    "copied": copy.deepcopy,
    "pickled": lambda traced: pickle.loads(pickle.dumps(traced)),
    "traced again": fx.symbolic_trace,
    "interpreted": lambda traced: fx.Interpreter(traced).run,
}


@pytest.mark.parametrize("then", AFTERWARDS)
def test_a_symbolic_trace_runs_on_any_data(then):
    traced, inputs = AFTERWARDS[then](fx.symbolic_trace(ours)), arguments(requires_grad=True)
    assert_close(with_gradients(traced, *inputs), with_gradients(theirs, *inputs))


def test_a_proxy_is_not_taken_for_a_tensor_of_tensorflows():
    pytest.importorskip("tensorflow", reason="needs TensorFlow")
    assert fx.symbolic_trace(lambda x: ROOT(x))(torch.tensor([4.0])) == 2


def test_a_symbolic_trace_compiles_to_one_graph():
    with under(Options()):
        traced = fx.symbolic_trace(ours)
    compiled = torch.compile(traced, fullgraph=True, backend="aot_eager")
    inputs = arguments(requires_grad=True)
    assert_close(with_gradients(compiled, *inputs), with_gradients(theirs, *inputs))


def test_a_proxy_may_be_a_parameter_an_attribute_or_in_a_list():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.a = torch.nn.Parameter(torch.tensor([2.0, 3.0]))

        def forward(self, x):
            size = x.shape[0]
            y = ATTRIBUTES(MULTIPLY(x, a=self.a), gain=1 / size, times=size, shift=0)
            return GATHER(y, [size - 1, 0]), MULTIPLY.grad(x, self.a)["a"]

    results = fx.symbolic_trace(Model())(torch.tensor([5.0, 7.0]))
    assert [each.tolist() for each in results] == [[21, 10], [5, 7]]


def test_a_symbolic_trace_keeps_the_options_that_were_set(monkeypatch):
    op = og.op(ROOT.source)

    def function(x):
        with og.options(deterministic=True):
            return op(x)

    seen, original = [], Runner.__init__
    monkeypatch.setattr(
        Runner,
        "__init__",
        lambda self, call, *rest: seen.append(call.options) or original(self, call, *rest),
    )
    assert fx.symbolic_trace(function)(torch.tensor([4.0])) == 2
    assert [options.deterministic for options in seen] == [True]
