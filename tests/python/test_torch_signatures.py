"""Tuples, formats, updates, `into` and `value_and_grad`, under PyTorch's tracers and transforms."""

import io

import pytest
import torch
import torch._inductor.config
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close

import opgraft as og
from binding_ops import PEAK, TOTAL
from opgraft._frameworks.torch import encoding, into, registered
from signature_ops import DROP, FORMATS, ROOTS, WINDOW, WRITE

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

X = torch.arange(24.0).reshape(4, 6)


@pytest.fixture(autouse=True)
def _from_scratch():
    torch.compiler.reset()
    with torch._inductor.config.patch({"cpp.vec_isa_ok": False}):  # Finding SIMD takes long.
        yield


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def saved_and_loaded(program):
    file = io.BytesIO()
    torch.export.save(program, file)
    return torch.export.load(file).module()


def sample_by_length(x):
    return WINDOW(x, stride=(x.shape[0] // 2, 3), affine=[2.0, 1.0])


def assert_samples_by_length(function):
    for x in torch.rand(4, 6), torch.rand(8, 6):
        assert_close(function(x), 2 * x[:: len(x) // 2, ::3] + 1)


def test_the_members_of_a_tuple_may_be_symbols():
    counter = CompileCounterWithBackend("aot_eager")
    assert_samples_by_length(
        torch.compile(sample_by_length, backend=counter, fullgraph=True, dynamic=True)
    )
    assert counter.frame_count == 1


@pytest.mark.skipif(
    torch.__version__ < "2.6", reason="torch.export fails to solve for this Dim.AUTO"
)
def test_such_symbols_are_exported():
    shapes = {"x": {0: torch.export.Dim.AUTO}}
    program = torch.export.export(Calling(sample_by_length), (X,), dynamic_shapes=shapes)
    assert_samples_by_length(saved_and_loaded(program))


def test_a_tensor_in_a_tuple_breaks_the_graph():
    compiled = torch.compile(lambda x, a: WINDOW(x, affine=(a, 0)), backend="eager")
    assert_close(compiled(X, torch.tensor(3.0)), 3 * X)


@pytest.mark.parametrize("x", [X, X.T.contiguous().T])
def test_a_traced_output_has_the_memory_order_of_a_real_one(x):
    expected = (3, 1) if x.is_contiguous() else (1, 2)
    assert WINDOW(x, stride=2).stride() == WINDOW(x.to("meta"), stride=2).stride() == expected
    compiled = torch.compile(lambda x: WINDOW(x, stride=2), backend="aot_eager", dynamic=True)
    assert compiled(x).stride() == expected


def test_a_program_that_names_no_order_gets_a_row_major_output():
    invocation = encoding.Invocation(WINDOW._definition, ((), (1.0, 0.0)), None, orders=[])
    (y,) = registered.OPERATOR([X.T], *encoding.encode(invocation))
    assert y.is_contiguous()
    assert_close(y, X.T)


def test_traced_outputs_have_their_formats():
    x = torch.tensor([1.5, 20.0], requires_grad=True)
    dtypes = [torch.float16, torch.uint8, torch.int8, torch.int32]
    assert [y.dtype for y in FORMATS(x.to("meta"))] == dtypes
    program = torch.export.export(
        Calling(FORMATS), (x,), dynamic_shapes={"x": {0: torch.export.Dim("n")}}
    )
    (output,) = program.graph.find_nodes(op="output")
    assert [y.meta["val"].dtype for y in output.args[0]] == dtypes
    program.module()(x)[0].sum().backward()
    assert_close(x.grad, 2 * x.detach())


def test_an_update_is_differentiable_and_can_be_mapped():
    cache, tokens = X.double().requires_grad_(), torch.rand(2, 6).double().requires_grad_()

    def ours(cache, token):
        return WRITE(cache, token, at=1) ** 2

    assert torch.autograd.gradgradcheck(ours, (cache, tokens[0]), fast_mode=True)
    expected = [torch.cat([cache[:1], token[None], cache[2:]]) ** 2 for token in tokens]
    assert_close(torch.vmap(ours, (None, 0))(cache, tokens), torch.stack(expected))


def test_a_new_seed_is_traced_once_more_and_then_never_again():
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(lambda x, s: DROP(x, seed=s), backend=counter, fullgraph=True)
    for seed in range(2, 8):
        assert_close(compiled(X.flatten(), seed), DROP(X.flatten(), seed=seed))
    assert counter.frame_count == 2


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("compiler", ["eager", "aot_eager", "inductor"])
def test_a_compiled_into_changes_the_callers_tensor(compiler, device, monkeypatch):
    written = []
    write = into._write
    monkeypatch.setattr(
        into, "_write", lambda op, y, *rest: written.append(y[0].data_ptr()) or write(op, y, *rest)
    )

    def step(cache, token, at):
        return WRITE.into(cache, cache, token, at=at)

    counter = CompileCounterWithBackend(compiler)
    compiled = torch.compile(step, backend=counter, fullgraph=True)
    cache, tokens = torch.zeros(6, 6, device=device), X.to(device)
    for at, token in enumerate(tokens, 2):
        version = cache._version
        assert compiled(cache, token, at) is cache
        assert cache._version > version
    assert_close(cache, torch.cat([0 * tokens[:2], tokens]))
    assert counter.frame_count == 2
    if compiler != "aot_eager":  # Which copies whatever a graph changes.
        assert set(written) == {cache.data_ptr()}


def test_a_traced_into_keeps_its_place_among_reads_and_allocates_what_is_missing():
    def step(x):
        before = x[0] * 2
        half, level, *_ = FORMATS.into((x[0], None, None, None), x[0])
        return before, half + 1, level

    row = X[0]
    expected = 2 * row, row**2 + 1, (10 * row).to(torch.uint8)
    program = torch.export.export(Calling(step), (X.clone(),))
    for function in (
        torch.compile(step, backend="aot_eager", fullgraph=True),
        saved_and_loaded(program),
    ):
        x = X.clone()
        assert_close(function(x), expected)
        assert_close(x, torch.cat([X[:1] ** 2, X[1:]]))


def test_the_operator_for_into_passes_opcheck():
    inputs, attributes = [X, X[0] + 1], ((("at", int, 2),), ())
    arguments = encoding.encode(registered.invocation_of(WRITE._definition, inputs, attributes))
    torch.library.opcheck(into.OPERATOR, ([torch.zeros(4, 6)], inputs, *arguments))


@pytest.mark.parametrize(
    "trace",
    [
        lambda f: f,
        lambda f: torch.compile(f, backend="aot_eager", fullgraph=True, dynamic=True),
        torch.fx.symbolic_trace,
    ],
)
def test_value_and_grad(trace):
    def both(x, w):
        return PEAK.value_and_grad(x, w), TOTAL.value_and_grad(w)

    x, w = torch.randn(3, 4, requires_grad=True), torch.randn(4, requires_grad=True)
    (peak, gradients), (total, gradient) = trace(both)(x, w)
    largest, at = x.max(1)
    top, rest = w[at] * largest**2, x.sin() @ w
    assert_close(peak, (top, at, rest, x[:, 0] > 0))
    d_x, d_w = torch.autograd.grad((top + rest).sum(), (x, w))
    assert_close((gradients, total, gradient), ({"x": d_x, "w": d_w}, w @ w, {"x": 2 * w}))
    assert not total.requires_grad


@pytest.mark.parametrize("trace", [lambda f: f, lambda f: torch.compile(f, backend="aot_eager")])
def test_check_nan_holds_forward_and_backward(trace):
    roots = trace(lambda x: ROOTS(x).sum())
    x = torch.tensor([4.0, 0.0], requires_grad=True)
    assert roots(-x).isnan()
    with og.options(check_nan=True):
        with pytest.raises(og.NanError, match=r"roots, line 3: sqrt\(-4.0\) is NaN, where i = 0"):
            roots(-x)
        loss = roots(x)
    with pytest.raises(og.NanError, match=r"line 3: .* is NaN, where i = 1"):
        loss.backward()
