"""PyTorch's operator keeps values too: under torch.compile, torch.export and torch.func."""

import io

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx

import opgraft as og
from kept_ops import DIRECTION, LOSS, PEAK, X, assert_close, curvature, gradient, role_of
from opgraft._frameworks.torch import launch
from opgraft._frameworks.torch.encoding import op_for

each_op = pytest.mark.parametrize("op", [LOSS, PEAK], ids=["logsumexp", "max"])
direction = torch.from_numpy(DIRECTION)
with_symbols = pytest.mark.skipif(
    not hasattr(torch.compiler, "is_exporting"),
    reason="this PyTorch does not say whether a symbol may be guarded, so none is",
)


@pytest.fixture
def launched(monkeypatch):
    """The role of each op that the operator runs."""
    roles, run = [], launch.run

    def noting(op, *rest, **named):
        roles.append(role_of(op))
        return run(op, *rest, **named)

    torch.compiler.reset()
    monkeypatch.setattr(launch, "run", noting)
    return roles


class Energy(torch.nn.Module):
    def __init__(self, op):
        super().__init__()
        self.op = op

    def forward(self, x):
        return self.op(x).square().sum() / 2


def leaf():
    return torch.tensor(X, requires_grad=True)


def roles_in(graph):
    calls = graph.find_nodes(op="call_function", target=torch.ops.opgraft.call.default)
    return [role_of(op_for(node.args[1])) for node in calls]


@each_op
@pytest.mark.parametrize(
    "settings",
    [
        {"backend": "aot_eager"},
        pytest.param({"backend": "aot_eager", "dynamic": True}, marks=with_symbols),
        pytest.param({"dynamic": True}, marks=with_symbols),
    ],
    ids=["static", "dynamic", "inductor"],
)
def test_a_compiled_function_keeps_only_to_train(op, settings, launched):
    x, compiled = leaf(), torch.compile(lambda x: op(x), fullgraph=True, **settings)
    y = compiled(x)
    assert_close(torch.autograd.grad(y, x, y.detach())[0], gradient(op))
    assert launched == ["keeping", "resume"]
    with torch.no_grad():
        compiled(x)
    compiled(x.detach())
    assert launched[2:] == ["plain", "plain"]


@with_symbols
def test_dynamic_rows_take_one_graph_for_short_and_one_for_long(launched):
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(Energy(LOSS), dynamic=True, backend=counter)
    for shape in (6, 300), (7, 256), (4, 255), (9, 20), (3, 700):
        x = torch.randn(shape, requires_grad=True)
        right = torch.autograd.grad(x.logsumexp(1).square().sum() / 2, x)
        torch.testing.assert_close(torch.autograd.grad(compiled(x), x), right)
    assert counter.frame_count == 2


def test_a_size_that_depends_on_data(launched):
    def first_columns(x, count):
        length = count.item()
        torch._check(length >= 2)
        torch._check(length <= x.shape[1])
        return Energy(LOSS)(x[:, torch.arange(length)])

    x, compiled = leaf(), torch.compile(first_columns, fullgraph=True, backend="aot_eager")
    with torch._dynamo.config.patch(capture_scalar_outputs=True):
        assert_close(torch.autograd.grad(compiled(x, torch.tensor(300)), x)[0], gradient(LOSS))
    assert launched == ["plain", "vjp"]


@each_op
@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_holds_the_plain_op_and_keeps_when_it_trains(op, strict, launched):
    sizes = {0: torch.export.Dim("rows"), 1: torch.export.Dim("columns")}
    program = torch.export.export(Energy(op), (leaf(),), dynamic_shapes=[sizes], strict=strict)
    assert roles_in(program.graph) == roles_in(program.run_decompositions().graph) == ["plain"]
    torch.export.save(program, saved := io.BytesIO())
    saved.seek(0)
    x, module = leaf(), torch.export.load(saved).module()
    (slopes,) = torch.autograd.grad(module(x), x, create_graph=True)
    assert launched == ["keeping", "resume"]
    assert_close(slopes.detach(), gradient(op))
    assert_close(torch.autograd.grad(slopes, x, direction)[0], curvature(op))


def test_a_model_with_fixed_sizes_is_exported_with_the_plain_op_too():
    model = torch.nn.Sequential(torch.nn.Linear(3, 300), Energy(LOSS))
    program = torch.export.export(model, (torch.ones(2, 3),))
    assert roles_in(program.graph) == roles_in(program.run_decompositions().graph) == ["plain"]


@each_op
def test_function_transforms(op, launched):
    x, slopes = torch.from_numpy(X), torch.func.grad(Energy(op))
    by_rows = lambda x: torch.func.vmap(slopes)(x[:, None])[:, 0]  # noqa: E731
    for function in slopes, by_rows:
        launched.clear()
        assert_close(function(x), gradient(op))
        assert launched == ["keeping", "resume"]
        assert_close(torch.func.jvp(function, (x,), (direction,))[1], curvature(op))
        assert_close(torch.func.vjp(function, x)[1](direction)[0], curvature(op))


@each_op
def test_a_compiled_gradient_is_differentiated(op, launched):
    x = leaf()
    slopes = torch.compile(torch.func.grad(Energy(op)), fullgraph=True, backend="aot_eager")(x)
    assert launched == ["keeping", "resume"]
    assert_close(torch.autograd.grad(slopes, x, direction)[0], curvature(op))


@each_op
def test_so_is_a_traced_backward_pass(op):
    traced = make_fx(lambda x: torch.autograd.grad(Energy(op)(x), x)[0])(leaf())
    assert roles_in(traced.graph) == ["keeping", "resume"]
    x = leaf()
    assert_close(torch.autograd.grad(traced(x), x, direction)[0], curvature(op))


def test_deterministic_mode_keeps_nothing(launched):
    x, compiled = leaf(), torch.compile(Energy(LOSS), fullgraph=True, backend="aot_eager")
    with og.options(deterministic=True):
        assert_close(torch.autograd.grad(compiled(x), x)[0], gradient(LOSS))
    assert launched == ["plain", "vjp"]
