"""Under `patch`, `torch.compile` gets our ops, and every other graph holds the originals."""

import importlib
import io

import pytest
import torch
import torchvision
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from binding_ops import run_python
from compat_cases import launches_of, on_each_device, skip_unless_pytorch_can
from opgraft.compat import patch

needs_torchscript = pytest.mark.skipif(
    not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript"
)
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Default grid_sample")


class Warp(torch.nn.Module):
    def forward(self, x, grid, table):
        return torch.nn.functional.grid_sample(x, grid)


class Pool(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.pool = torchvision.ops.RoIAlign([2, 3], 0.5, 2)

    def forward(self, x, grid, table):
        return self.pool(x, table)


each_model = pytest.mark.parametrize("kind", [Warp, Pool])


def inputs(device="cpu", dtype=torch.float32):
    table = torch.tensor([[0, 0.5, 1, 9, 8.5], [1, 2, 0, 6.5, 7]])
    tensors = torch.rand(2, 3, 6, 7), torch.rand(2, 4, 5, 2), table
    return tuple(each.to(device, dtype) for each in tensors)


def traced_by_make_fx(model, given):
    return make_fx(lambda *given: model(*given))(*given)


RECORDERS = [
    pytest.param(lambda model, _: torch.jit.script(model), id="script", marks=needs_torchscript),
    pytest.param(lambda *both: torch.jit.trace(*both), id="trace", marks=needs_torchscript),
    pytest.param(lambda model, _: torch.fx.symbolic_trace(model), id="fx"),
    pytest.param(traced_by_make_fx, id="make_fx"),
    pytest.param(lambda *both: torch.export.export(*both, strict=False).module(), id="export"),
    pytest.param(lambda *both: torch.export.export(*both, strict=True).module(), id="strict"),
]


@each_model
@pytest.mark.parametrize("record", RECORDERS)
def test_a_recorded_graph_holds_the_original(kind, record):
    model, given = kind(), inputs()
    with patch():
        recorded = record(model, given)
    launches, result = launches_of(lambda: recorded(*given))
    assert launches == 0
    assert_close(result, model(*given), rtol=0, atol=0)


@needs_torchscript
def test_a_module_that_scripts_as_it_is_imported(tmp_path, monkeypatch):
    (tmp_path / "scripting.py").write_text(
        "import torch, torchvision\n"
        "@torch.jit.script\n"
        "def both(x, grid, table):\n"
        "    return torchvision.ops.roi_align(torch.nn.functional.grid_sample(x, grid), table, 2)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    x, grid, table = inputs()
    with patch():
        ours = importlib.import_module("scripting").both(x, grid, table)
    assert_close(ours, torchvision.ops.roi_align(Warp()(x, grid, table), table, 2))


@pytest.mark.parametrize(("kind", "operator"), [(Warp, "GridSample"), (Pool, "RoiAlign")])
@pytest.mark.parametrize("dynamo", [pytest.param(False, marks=needs_torchscript), True])
def test_onnx_gets_its_own_operator(kind, operator, dynamo):
    onnx = pytest.importorskip("onnx", reason="exporting to ONNX needs the package onnx")
    pytest.importorskip("onnxscript", reason="exporting to ONNX needs the package onnxscript")
    file = io.BytesIO()
    with patch():
        program = torch.onnx.export(
            kind().eval(), inputs(), None if dynamo else file, dynamo=dynamo
        )
    model = program.model_proto if dynamo else onnx.load_from_string(file.getvalue())
    assert operator in [node.op_type for node in model.graph.node]


@on_each_device
@each_model
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_compiled_model_is_served_as_an_eager_one_is(device, kind, dynamic, dtype):
    torch.compiler.reset()
    model, given = kind(), inputs(device, dtype)
    skip_unless_pytorch_can(lambda: model(*given), f"this op in {dtype}")
    compiled = torch.compile(model, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    with patch():
        launches, ours = launches_of(lambda: compiled(*given))
    assert (launches > 0) == (dtype == torch.float32)
    assert_close(ours, model(*given))


def test_a_compiled_subclass_sees_the_original():
    torch.compiler.reset()
    original = torch.nn.functional.grid_sample

    class Doubling(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            result = super().__torch_function__(function, types, args, kwargs or {})
            return 2 * result if function is original else result

    def on_memory(graph, _):
        """As Inductor does, without its wait. The back end aot_eager fails on a subclass."""
        return make_boxed_func(lambda *given: graph(*(x.as_subclass(torch.Tensor) for x in given)))

    x, *others = inputs()
    compiled = torch.compile(Warp(), backend=aot_autograd(fw_compiler=on_memory))
    with patch():
        launches, ours = launches_of(lambda: compiled(x.as_subclass(Doubling), *others))
    assert launches == 0
    assert_close(ours.as_subclass(torch.Tensor), 2 * Warp()(x, *others))


@pytest.mark.slow
def test_what_is_compiled_under_patch_is_not_loaded_without_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    script = """
        import torch, opgraft as og
        {}
        warp = torch.compile(lambda x: torch.nn.functional.grid_sample(x, x, align_corners=True))
        print(warp(torch.full((1, 1, 1, 2), 0.5)).item(), og.stats()["launches"])
    """
    assert run_python(script.format("og.compat.patch()")).split() == ["0.5", "1"]
    assert run_python(script.format("")).split() == ["0.5", "0"]
