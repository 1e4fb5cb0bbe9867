"""Making ops, calling them, and their gradients without autograd."""

import enum
import re
import sys
from pathlib import Path
from unittest.mock import Mock, call

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import opgraft as og
from binding_ops import ATTRIBUTES, GATHER, MULTIPLY, PEAK, TOTAL, run_python
from opgraft._core import library as core_library

X = np.array([1.0, -2.0, 4.0])
ROWS = np.array([[1.0, 3.0], [-1.0, -2.0]])
WEIGHTS = np.array([2.0, 5.0])
TWO_OPS = "op up(x[]) -> y[] { y = x + 1 }\nop down(x[]) -> y[] { y = x - 1 }  # é\n"


def public(value):
    return {name for name in dir(value) if "_" not in (name[0], name[-1])}


def test_only_the_documented_names_are_public():
    classes = {"Op", "Error", "SourceError", "ArgumentError", "RangeError", "BackendError"}
    classes |= {"NanError"}
    functions = {"op", "load", "ops", "gradcheck", "stats", "check", "options", "hash_grid_levels"}
    functions |= {"load_ipython_extension", "record", "load_bundle"}
    assert public(og) - {"torch"} == set(og.__all__) == classes | functions | {"compat"}
    facts = {"name", "source", "inputs", "optional_inputs", "outputs", "attributes"}
    methods = {"into", "grad", "value_and_grad", "pullback", "plan", "tune", "vjp", "jvp"}
    assert public(TOTAL) == facts | methods
    assert public(TOTAL.plan(X)) == {"explain", "emit", "prepare"}
    assert public(TOTAL.pullback(X)[1]) == set()


def test_numpy_users_import_no_framework():
    script = """
        import sys
        import opgraft as og
        og.ops.scale.grad([1.0], 2)
        print(sorted({"torch", "jax", "nvidia"} & set(sys.modules)))
    """
    assert run_python(script) == "[]\n"


def test_the_library_hears_of_nvrtc_wheels(tmp_path, monkeypatch):
    files = "cu13/lib/libnvrtc.so.13", "cuda_nvrtc/lib/libnvrtc.so.12", "cudnn/lib/libcudnn.so.9"
    paths = [tmp_path / "nvidia" / file for file in files]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.touch()
    library = Mock(OG_OK=0, **{"og_nvrtc_add_folder.return_value": 0})
    monkeypatch.setattr(core_library, "lib", library)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.delitem(sys.modules, "nvidia", raising=False)
    core_library._announce_nvrtc_wheels()
    assert library.og_nvrtc_add_folder.mock_calls == [call(bytes(p.parent)) for p in paths[:2]]


def test_the_manual_runs():
    manual = Path(__file__).parents[2] / "docs" / "python.md"
    examples = re.findall(r"```python\n(.*?)```", manual.read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_an_op_describes_itself():
    assert (PEAK.name, PEAK.inputs) == ("peak", ("x", "w"))
    assert PEAK.outputs == ("top", "at", "rest", "positive")
    assert ATTRIBUTES.attributes == ("gain", "shift", "times", "negate", "mode")
    assert repr(ATTRIBUTES) == "<opgraft.Op attributes(x; gain, shift, times, negate, mode) -> y>"
    assert og.op(TWO_OPS, "up").source == TWO_OPS


def test_a_name_picks_one_of_several_ops(tmp_path):
    path = tmp_path / "two.og"
    path.write_text(TWO_OPS, encoding="utf-8")
    assert og.op(TWO_OPS, name="up")(5) == 6
    assert og.load(path, "down")(5) == 4
    assert og.load(str(path), name="up")(5) == 6


def test_the_catalogue_lists_its_files():
    files = (Path(__file__).parents[2] / "templates" / "ops").glob("*.og")
    assert dir(og.ops) == sorted(path.stem for path in files)
    assert all(getattr(og.ops, name).name == name for name in dir(og.ops))
    assert og.ops.scale is og.ops.scale
    with pytest.raises(AttributeError, match=r"no op scael; it has .*scale"):
        og.ops.scael  # noqa: B018


def test_inputs_go_by_position_or_name(backend):
    for y in GATHER(X, [2, 0]), GATHER(X, at=[2, 0]), GATHER(at=[2, 0], x=X):
        assert_array_equal(y, [4, 1])


def test_every_name_is_the_users():
    op = og.op("""op f(self[], wrt[]; args = 1.0, kwargs = 1, op_ = 0.0, λ = 0.0) -> y[] {
      y = self * wrt * args * kwargs + op_ + λ
    }""")
    arguments = {"self": 2, "wrt": 3, "args": 5, "kwargs": 7, "op_": 1, "λ": 0.5}
    assert op(**arguments) == 211.5
    assert op.grad(**arguments) == {"self": 105, "wrt": 70}
    assert op.pullback(**arguments)[1](1, wrt=["wrt"]) == {"wrt": 70}
    assert op.plan(**arguments).emit("cpu")


def test_an_op_may_have_no_inputs(backend):
    ramp = og.op("op ramp(; n: int) -> y[n] { y[i] = i / 2 }")
    assert_array_equal(ramp(n=3), [0, 0.5, 1])


def test_attributes_of_every_type(backend):
    assert_array_equal(ATTRIBUTES(X, gain=2), 2 * X + 0.5)
    y = ATTRIBUTES(X, mode="square", shift=1.0, negate=True, times=3, gain=0.5)
    assert_array_equal(y, -1.5 * X**2 + 1)


def test_attributes_may_be_other_libraries_scalars():
    class Mode(str, enum.Enum):  # noqa: RUF100, UP042
        SQUARE = "square"

    y = ATTRIBUTES(
        X,
        gain=torch.tensor(0.5, dtype=torch.bfloat16),
        shift=np.array(1.0, np.float32),
        times=np.uint8(3),
        negate=np.True_,
        mode=Mode.SQUARE,
    )
    assert_array_equal(y, -1.5 * X**2 + 1)


def test_a_real_attribute_changes_without_a_compile(backend):
    ATTRIBUTES(X, gain=1.0)
    before = og.stats()
    for gain in range(5):
        assert_array_equal(ATTRIBUTES(X, gain=gain, shift=-gain), gain * X - gain)
    after = og.stats()
    assert (after["compiles"], after["disk_hits"]) == (before["compiles"], before["disk_hits"])
    assert after["launches"] == before["launches"] + 5


def test_several_outputs_come_as_a_tuple(backend):
    outputs = PEAK(ROWS, WEIGHTS)
    assert type(outputs) is tuple
    assert [each.dtype for each in outputs] == [np.float64, np.int64, np.float64, np.bool_]
    assert [outputs[i].tolist() for i in (0, 1, 3)] == [[45, 2], [1, 0], [True, False]]


@pytest.mark.parametrize("number", [2, 2.0, [2.0], (2,), np.float64(2), np.int8(2), range(2, 3)])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_lists_and_numbers_do_not_widen(number, dtype):
    y = MULTIPLY(X.astype(dtype), number)
    assert y.dtype == dtype
    assert_array_equal(y, 2 * X)


def test_lists_and_numbers_have_the_precision_of_the_arithmetic():
    difference = og.op("op difference(x[], a[]) -> y[] { y = a - x }")
    assert difference(np.array(0.0), 0.1) == 0.1
    assert difference(np.array(0, np.float32), 0.1) == np.float32(0.1)
    assert difference(np.array(2048, np.float16), 2049) == 1


def test_lists_beside_no_real_array_have_the_librarys_usual_type():
    assert GATHER([1, 2], [0]).dtype == np.float64
    assert GATHER([1, 2], np.array([0])).dtype == np.float64
    assert GATHER([1, 2], torch.tensor([0])).dtype == torch.float32
    assert GATHER(X, []).shape == (0,)


def test_grad_is_that_of_the_sum_of_the_real_outputs(backend):
    grads = PEAK.grad(ROWS, WEIGHTS)
    assert list(grads) == ["x", "w"]
    assert_allclose(grads["x"], np.cos(ROWS) * WEIGHTS + [[0, 30], [-4, 0]])
    assert_allclose(grads["w"], np.sin(ROWS).sum(0) + np.array([1, 9]))
    assert list(GATHER.grad(X, [0, 0])) == ["x"]


def test_grad_does_not_run_the_op_needlessly():
    with og.options(backend="reference"):
        before = og.stats()["launches"]
        assert_array_equal(TOTAL.grad(X)["x"], 2 * X)
    assert og.stats()["launches"] == before + 1


def test_pullback(backend):
    (top, *_), pull = PEAK.pullback(ROWS, WEIGHTS)
    assert_array_equal(top, [45, 2])
    assert_array_equal(pull([1, 10], [0, 0])["x"], [[0, 30], [-40, 0]])
    grads = pull(np.zeros(2), np.array([1.0, 0.0]), wrt=["w"])
    assert list(grads) == ["w"]
    assert_allclose(grads["w"], np.sin(ROWS[0]))


def test_a_cotangent_takes_its_outputs_type():
    x = np.array([1, 2**-30], np.float32)
    difference = og.op("op difference(x[2]) -> y[2] { y[0] = x[0]; y[1] = -x[0] }")
    gradient = difference.pullback(x)[1](np.array([1 + 2**-30, 1]))["x"]
    assert gradient.dtype == np.float32
    assert_array_equal(gradient, [0, 0])
    assert_array_equal(difference.pullback(x)[1](np.array([3, 1]))["x"], [2, 0])


def test_vjp_and_jvp_are_ops(backend):
    a, v = X + 1, X * X
    assert_array_equal(MULTIPLY.vjp(wrt=["a"])(X, a, v), X * v)
    assert_array_equal(MULTIPLY.vjp()(X, a, v), [a * v, X * v])
    assert_array_equal(MULTIPLY.vjp(["a", "x"])(X, a, v), [X * v, a * v])
    assert_array_equal(MULTIPLY.jvp("x")(X, a, v), a * v)
    assert_array_equal(og.op(MULTIPLY.jvp().source)(X, a, v, v), (a + X) * v)


def test_a_plan_takes_arrays_or_descriptions():
    by_array = MULTIPLY.plan(np.zeros((8, 3), np.float32), 2.0)
    by_text = MULTIPLY.plan(" f32[8, 3]", a="f32[]")
    by_tensor = MULTIPLY.plan(torch.empty(8, 3, device="meta"), "f32[]")
    assert by_array.emit("sm_90") == by_text.emit("sm_90") == by_tensor.emit("sm_90")
    assert "__global__" in by_text.emit("sm_90")
    assert "__global__" not in by_text.emit("cpu")
    assert "multiply" in by_text.explain("sm_90")


def test_gradcheck_accepts_right_gradients(backend):
    assert og.gradcheck(PEAK, (ROWS.astype(np.float16), WEIGHTS), order=2)
    x = torch.tensor(X, device=backend.device, requires_grad=True)
    assert og.gradcheck(ATTRIBUTES, [x], {"gain": 1e9, "mode": "square"}, order=2)
    assert_array_equal(x.tolist(), X)


def test_gradcheck_shows_the_worst_element():
    op = og.op("op f(x[N]) -> y[N] { y[i] = x[i] + stop_gradient(x[i]) ** 2 }")
    message = r"f: at order 1, .* x\[0\] is \S+, but finite .* \(2 of 3 elements differ\)"
    with pytest.raises(og.Error, match=message):
        og.gradcheck(op, ([-0.6, 0.0, 0.01],))


def test_gradcheck_reaches_the_order_asked_for():
    # The first derivative is right, but is a constant to the second.
    op = og.op("""op f(x[]) -> y[] {
      let c = stop_gradient(x)
      y = c * c + 2 * c * (x - c)
    }""")
    assert og.gradcheck(op, (3.0,), order=1)
    with pytest.raises(og.Error, match=r"at order 2, the gradient of x\[\] is -?0,"):
        og.gradcheck(op, (3.0,), order=2)


def test_an_op_can_be_imported_from_the_catalogue():
    from opgraft.ops import scale

    assert scale is og.ops.scale
    names = {}
    exec("from opgraft.ops import *", names)
    assert names["upfirdn2d"] is og.ops.upfirdn2d
