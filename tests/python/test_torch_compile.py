"""torch.compile and torch.export."""

import importlib
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch._inductor.config
import torchvision
from torch import func
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import opgraft as og
from binding_ops import ATTRIBUTES, COPY, GATHER, MULTIPLY, PEAK, TOTAL, run_python
from opgraft._core.runner import Runner
from opgraft._frameworks.torch.adapter import ADAPTER
from opgraft.compat import torchvision as vision
from torch_cases import (
    arguments,
    bytes_saved_by,
    our_loss,
    ours,
    their_loss,
    theirs,
    with_gradients,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(autouse=True)
def _from_scratch():
    torch.compiler.reset()
    # Inductor would spend longer on finding and using SIMD than all these tests take.
    with torch._inductor.config.patch({"cpp.vec_isa_ok": False}):
        yield


@pytest.fixture
def interpreted():
    with og.options(backend="reference"):
        yield


@pytest.fixture
def plans(monkeypatch):
    """The calls that reach the library, each the first time that it does."""
    calls, original = [], Runner.__init__

    def spy(runner, call, device):
        calls.append(call)
        original(runner, call, device)

    monkeypatch.setattr(Runner, "__init__", spy)
    return calls


def whole(function, backend="aot_eager", **options):
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def counted(function, **options):
    counter = CompileCounterWithBackend("aot_eager")
    return whole(function, counter, **options), counter


@pytest.mark.parametrize("compiler", ["aot_eager", "inductor"])
def test_one_graph_serves_every_size(compiler, interpreted, monkeypatch):
    counter = CompileCounterWithBackend(compiler)
    compiled = whole(ours, counter, dynamic=True)
    for sizes in (3, 4), (5, 2), (7, 7):
        inputs = arguments(*sizes, requires_grad=True)
        assert_close(with_gradients(compiled, *inputs), with_gradients(theirs, *inputs))
        # Dynamo has read sys.modules, and must not mind that it grows.
        monkeypatch.setitem(sys.modules, f"imported_after_{sizes[0]}", re)
    assert counter.frame_count == 1


def test_inductor_is_told_the_true_strides():
    def shifted(x):
        return COPY(x.permute(0, 2, 1)), COPY(x.detach()[:, :1].expand(-1, 3, -1))

    x = torch.randn(2, 3, 4).permute(2, 0, 1).requires_grad_()
    results = [
        (outputs := function(x), torch.autograd.grad(outputs[0], x, outputs[0]))
        for function in (whole(shifted, "inductor"), shifted)
    ]
    assert_close(*results, check_stride=True)


def test_an_op_and_its_gradient_can_be_compiled_alone(interpreted):
    x, w = arguments()
    assert_close(whole(MULTIPLY)(x, a=w), x * w)
    assert_close(
        whole(lambda x, w: MULTIPLY.grad(x, w))(x, w), {"x": w.expand_as(x), "a": x.sum(0)}
    )


def test_another_op_in_the_same_place_is_noticed(interpreted):
    compiled = whole(lambda op, x: op(x))
    for power in 2, 3:
        op = og.op(f"op power(x[N]) -> y[N] {{ y[i] = x[i] ** {power} }}")
        assert compiled(op, torch.tensor([2.0])) == 2**power


def test_sizes_may_be_attributes_and_may_depend_on_data(interpreted):
    def pool(roi_align, x, table):
        return roi_align(x, table[table[:, 1] > 0], (x.shape[2] // 2, 2), 0.5, 2, True)

    compiled, counter = counted(lambda *inputs: pool(vision.roi_align, *inputs), dynamic=True)
    for height, left in (6, 1.0), (9, -1.0):
        x = torch.randn(2, 3, height, 7, requires_grad=True)
        table = torch.tensor(
            [[0, 1, 2, 9, 9], [1, left, 0, 8, 5], [1, 2, 2, 4, 4], [0, 3, 1, 5, 8]]
        )
        with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
            result = with_gradients(compiled, x, table)
        expected = with_gradients(
            lambda *inputs: pool(torchvision.ops.roi_align, *inputs), x, table
        )
        assert_close(result, expected)
    assert counter.frame_count == 1


def test_sizes_and_numbers_may_be_inputs(interpreted):
    compiled = whole(lambda x, a: GATHER(MULTIPLY(MULTIPLY(x, a), len(x)), [len(x) - 1, 0]))
    for size, a in (2, 0.1), (3, 0.2), (4, 0.3):
        x = torch.randn(size, dtype=torch.float64)
        assert_close(compiled(x, a), x[[-1, 0]] * a * size)


def test_a_real_attribute_compiles_no_kernel():
    compiled, x = whole(lambda x, gain: ATTRIBUTES(x, gain=gain)), torch.ones(3, requires_grad=True)
    with_gradients(lambda x: compiled(x, 1.0), x)
    before = og.stats()
    for gain in 2.0, 0.25, 3:
        y, (gradient,) = with_gradients(lambda x, gain=gain: compiled(x, gain), x)
        assert_close((y, gradient), (gain * x + 0.5, gain * torch.arange(1.0, 4)))
    assert all(og.stats()[name] == before[name] for name in ("compiles", "disk_hits"))


def test_options_hold_for_both_passes_and_are_not_remembered(plans):
    op = og.op("op optional(x[N]) -> y[N] { y[i] = 2 * x[i] }")
    (compiled, counter), x = counted(lambda x: op(x)), torch.ones(3, requires_grad=True)
    for deterministic in False, True, False:
        with og.options(backend="reference", deterministic=deterministic):
            y = compiled(x)
        y.sum().backward()
    seen = [(call.definition.name, call.options.deterministic) for call in plans]
    assert seen == [(name, on) for on in (False, True) for name in ("optional", "optional_vjp")]
    assert counter.frame_count == 2


def test_the_deterministic_flag_reaches_both_passes(plans, interpreted):
    op = og.op("op flagged(x[N]) -> y[N] { y[i] = 2 * x[i] }")
    torch.use_deterministic_algorithms(True)
    try:
        whole(lambda x: op(x))(torch.ones(3, requires_grad=True)).sum().backward()
    finally:
        torch.use_deterministic_algorithms(False)
    assert [call.options.deterministic for call in plans] == [True, True]


def test_options_set_inside_break_the_graph_and_hold(plans):
    op = og.op("op inside(x[N]) -> y[N] { y[i] = 2 * x[i] }")

    def doubled(x):
        with og.options(backend="reference", deterministic=True):
            return op(x + 1)

    assert torch.compile(doubled, backend="aot_eager")(torch.ones(1)) == 4
    assert [call.options.deterministic for call in plans] == [True]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_cannot_be_traced_breaks_the_graph(interpreted):
    def mixed(x, gain):
        y, pull = MULTIPLY.pullback(ATTRIBUTES(x, gain=gain), 2)
        return y + pull(x)["x"], COPY(np.ones(2))

    for gain in 2.0, 3.0:
        y, array = torch.compile(mixed, backend="aot_eager")(torch.ones(1), torch.tensor(gain))
        assert (y, type(array)) == (2 * gain + 3, np.ndarray)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_dynamo_does_not_read_the_inside_of_a_pullback(interpreted, monkeypatch):
    read, layout = [], type(ADAPTER).layout

    def spy(*arguments):
        if torch.compiler.is_dynamo_compiling():
            read.append(True)
        return layout(*arguments)

    def gradient(x):
        return MULTIPLY.pullback(x, 2)[1](x)["x"]

    monkeypatch.setattr(type(ADAPTER), "layout", spy)
    assert torch.compile(gradient, backend="eager")(torch.ones(1)) == 2
    assert not read


def test_a_wrong_call_has_the_same_message():
    with pytest.raises(Exception, match=r"peak: .*K"):
        whole(lambda x: PEAK(x, x[0, 1:]))(torch.ones(2, 3))


@pytest.mark.parametrize("dynamic", [False, True])
def test_only_what_is_needed_is_saved_and_computed(dynamic, plans, interpreted):
    op = og.op(f"op frugal(x[N, K], w[K]) -> y like x {{ y[n, k] = x[n, k] * w[k] }} # {dynamic}")
    x, w = arguments(30, 4)
    compiled, x = whole(lambda x, w: op(x, w), dynamic=dynamic), x.requires_grad_()
    assert w.nbytes <= bytes_saved_by(lambda: compiled(x, w).sum().backward()) < 2 * w.nbytes
    assert [call.definition.output_names for call in plans] == [("y",), ("d_x",)]
    assert_close(x.grad, w.expand_as(x))


TRANSFORMS = {
    "grad": lambda f: func.grad(f, (0, 1)),
    "jvp": lambda f: lambda x, w: func.jvp(f, (x, w), (x.cos(), w.sin())),
    "vmap of grad": lambda f: lambda x, w: func.vmap(func.grad(f), (0, None))(x[:, None], w),
    "checkpoint": lambda f: lambda x, w: checkpoint(f, x, w, use_reentrant=False),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transformations_inside(name, interpreted):
    def ours(x, w):
        return TOTAL(PEAK(x, w)[2])

    def theirs(x, w):
        return (x.sin() @ w).square().sum()

    compiled, plain = whole(TRANSFORMS[name](ours)), TRANSFORMS[name](theirs)
    inputs = arguments(requires_grad=name == "checkpoint")
    if name == "checkpoint":
        assert_close(with_gradients(compiled, *inputs), with_gradients(plain, *inputs))
    else:
        assert_close(compiled(*inputs), plain(*inputs))


@pytest.mark.parametrize("compiler", ["eager", "aot_eager"])
def test_forward_mode_inside(compiler, interpreted):
    def tangent(x, w):
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x, x.cos())
            return forward_ad.unpack_dual(dual + MULTIPLY(dual, w)).tangent

    x, w = arguments()
    assert_close(whole(tangent, compiler)(x, w), x.cos() * (1 + w))


def test_autocast_casts_nothing(interpreted):
    x, w = torch.randn(3, 3), torch.randn(3)
    with torch.autocast("cpu", torch.bfloat16):
        full, half = whole(lambda x, w: (MULTIPLY(x, w), MULTIPLY(x @ x, w)))(x, w)
        assert_close((full, half), (x * w, (x @ x * w).bfloat16()))


def test_the_manual_runs(tmp_path):
    manual = Path(__file__).parents[2] / "docs" / "pytorch.md"
    examples = re.findall(r"```python\n(.*?)```", manual.read_text(), re.DOTALL)
    assert examples
    # As a module, since torch.compile and patch look for those.
    (tmp_path / "manual.py").write_text("\n".join(examples))
    runpy.run_path(str(tmp_path / "manual.py"))


# ---- Export --------------------------------------------------------------------------------------


class Model(torch.nn.Module):
    def __init__(self, function, w):
        super().__init__()
        self.function, self.w = function, torch.nn.Parameter(w)

    def forward(self, x):
        return self.function(x, self.w)


def export(function, x, w, strict=False):
    rows = {"x": {0: torch.export.Dim("rows")}}
    return torch.export.export(Model(function, w), (x,), dynamic_shapes=rows, strict=strict)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_has_gradients(strict, interpreted):
    x, w = arguments()
    program, x = export(our_loss, x, w, strict), arguments(6, requires_grad=True)[0]
    expected = with_gradients(their_loss, x, w.clone().requires_grad_())
    for module in program.module(), program.run_decompositions().module():
        loss = module(x)
        assert_close((loss, torch.autograd.grad(loss, (x, module.w))), expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_exported_attribute_may_be_a_dynamic_size(interpreted):
    op = og.op("op ramp(w[K]; count: int) -> y[count, K] { y[i, k] = i * w[k] }")
    x, w = arguments()
    module = export(lambda x, w: x + op(w, count=x.shape[0]), x, w).module()
    x = arguments(5)[0]
    assert_close(module(x), x + torch.arange(5)[:, None] * w)


def test_an_exported_program_keeps_its_strides_and_takes_the_options_in_force(plans):
    op = og.op("op exported(x[N, K], w[K]) -> y like x { y[n, k] = x[n, k] * w[k] }")
    x, w = arguments()
    module = export(lambda x, w: op(x, w).view(-1), x, w).module()
    with og.options(backend="reference", deterministic=True):
        assert_close(module(x.T.contiguous().T), (x * w).flatten())
    assert [call.options.deterministic for call in plans] == [True]


# Saved programs hold these arguments of the operator. Add to them, and never change one.
STORED_CALLS = {
    "0.1": (
        "f:eJwljkEOgjAABO99xaYnUDBU0dQafIIfIBwqtKQR2gY0gah/t8JpJ9nNZJ1vB6mf6aBq4xUYGd1rqAMcuHAeOprKW3"
        "WBRQGWoJVmoV2WQHfGB9ayG1WC3jVKgEqKD+idhiJwjPSKGZ15KEx4Yy5NFZrpH5tVtkVkYfRqk7ZZRCiKRaKCGlmML7"
        "GyD5+EJipMWCb2J8Zzfs75kfwAv8A20A==",
        '{"attributes": {"n": null, "flip": true, "mode": "b"}, '
        '"options": {"deterministic": true, "backend": 2, "device": 0}}',
        [3],
        [2.0],
        [0],
    ),
}


@pytest.mark.parametrize("version", STORED_CALLS)
def test_a_stored_call_runs(version):
    """It is of `x * gain + (n if flip and mode == "b" else 0)`."""
    importlib.import_module("opgraft.torch")
    (y,) = torch.ops.opgraft.call([torch.tensor([1.0, 5.0])], *STORED_CALLS[version])
    assert y.tolist() == [5, 13]


def test_a_saved_program_needs_only_the_package(tmp_path, interpreted):
    x, w = arguments()
    torch.export.save(export(ours, x, w), tmp_path / "model.pt2")
    x = arguments(5, requires_grad=True)[0]
    torch.save((x, with_gradients(theirs, x, w)), tmp_path / "case.pt")
    script = f"""
        import opgraft.torch
        import torch

        x, (y, (gradient,)) = torch.load("{tmp_path}/case.pt", weights_only=True)
        ours = torch.export.load("{tmp_path}/model.pt2").module()(x)
        ours.backward(torch.arange(1.0, 6, dtype=x.dtype))
        torch.testing.assert_close((ours, x.grad), (y, gradient))
        print(opgraft.stats()["launches"] > 0)
    """
    assert run_python(script) == "True\n"
