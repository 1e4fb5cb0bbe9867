"""Imports, tuple attributes, output formats, updates, and how an op describes itself."""

import inspect
import pickle
import pydoc
from pathlib import Path

import numpy as np
import pytest
import torch

import opgraft as og
from binding_ops import ATTRIBUTES
from opgraft._cli import main
from opgraft._core.runner import CACHE_SIZE
from opgraft._frameworks import numpy as numpy_adapter
from signature_ops import COUNT, DOUBLE, DROP, FORMATS, WINDOW, WRITE

X = np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A file that imports through two folders, none of which is the working one."""
    (tmp_path / "ops" / "shared").mkdir(parents=True)
    (tmp_path / "ops/shared/units.og").write_text("let gain = 3")
    (tmp_path / "ops/shared/shapes.og").write_text('import "units.og"\nfn bump(x) = gain * x * x')
    source = 'import "shared/shapes.og"\nop lift(x[N]; ends[2] = 0.0) -> y like x {\n'
    (tmp_path / "ops/lift.og").write_text(source + "y[i] = bump(x[i]) + ends[0] - ends[1] }")
    monkeypatch.chdir(tmp_path)
    return Path("ops/lift.og")


def test_imports_start_from_the_file_and_a_pickle_holds_them(project):
    saved = pickle.dumps(og.load(project))
    Path("ops/shared/units.og").unlink()
    restored = pickle.loads(saved)
    assert restored([1.0, 2.0], ends=(5, 1)).tolist() == [7, 16]
    assert og.op(restored.source)([2.0]).tolist() == [12]
    with pytest.raises(og.SourceError, match=r"lift\.og.*cannot read 'ops/shared/units\.og'"):
        og.load(project)


def test_the_imports_of_a_text_start_from_the_working_folder(project):
    text = 'import "ops/shared/units.og"\nop f(x[]) -> y[] { y = gain * x }'
    assert og.op(text)(2.0) == 6


@pytest.mark.parametrize(
    ("ends", "expected"), [("5,1", 7), ("[5,1]", 7), ("(5, 1)", 7), ("4", 3), ("inf,0", "inf")]
)
def test_the_command_line_takes_imports_and_tuples(project, capsys, ends, expected):
    assert main(["run", str(project), "x=[1]", f"ends={ends}"]) == 0
    assert capsys.readouterr().out.replace(".", "") == f"y = [{expected}]\n"


@pytest.mark.parametrize(
    "stride",
    [(2, 3), [2, 3], range(2, 4), np.array([2, 3]), torch.Size([2, 3]), torch.tensor([2, 3])],
)
def test_a_tuple_is_any_sequence(stride):
    np.testing.assert_array_equal(WINDOW(X, stride=stride, affine=(2, 0.5)), 2 * X[::2, ::3] + 0.5)


def test_one_value_serves_for_all_members_and_each_has_its_default():
    np.testing.assert_array_equal(WINDOW(X, stride=2, affine=3), 3 * X[::2, ::2] + 3)
    np.testing.assert_array_equal(WINDOW(X), X)
    expected = np.zeros_like(X)
    expected[::2, ::3] = 5
    np.testing.assert_array_equal(WINDOW.grad(X, stride=(2, 3), affine=(5, 1))["x"], expected)
    assert WINDOW.attributes == ("stride", "affine")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stride": (1, 2, 3)}, "stride must be a tuple of 2, or one value for all, but got 3"),
        ({"stride": [2]}, "stride must be a tuple of 2, or one value for all, but got 1"),
        ({"stride": np.ones((2, 1), int)}, "stride must have at most one axis"),
        ({"stride": (1, 2.5)}, r"stride\[1\] must be an int, but got 2.5"),
        ({"affine": ("a", 1)}, r"affine\[0\] must be a real, but got 'a'"),
        ({"affine": torch.ones(2, requires_grad=True)}, "needs a gradient"),
        ({"stride[0]": 2}, r"no input or attribute stride\[0\]; it has x, stride, affine"),
    ],
)
def test_a_wrong_tuple_is_refused(given, message):
    with pytest.raises(og.ArgumentError, match=message):
        WINDOW(X, **given)


def test_outputs_have_their_formats():
    outputs = FORMATS(np.array([1.5, 20.0]))
    assert [y.dtype.name for y in outputs] == ["float16", "uint8", "int8", "int32"]
    assert [y.tolist() for y in outputs] == [[2.25, 400], [15, 200], [-1, -20], [0, 1]]
    with pytest.raises(og.RangeError, match="level"):
        FORMATS(np.array([30.0]))


def test_a_number_beside_an_f64_output_keeps_its_digits():
    assert DOUBLE(np.ones(1, np.float32), 0.1).tolist() == [1.1]


def test_numpy_has_no_bf16():
    narrow = og.op("op narrow(x[N]) -> y[N]: bf16 { y[i] = x[i] }")
    with pytest.raises(og.Error, match="output y is bf16, which NumPy and CuPy lack"):
        narrow(np.ones(2))
    assert narrow(torch.ones(2)).dtype == torch.bfloat16


def test_gradcheck_refuses_a_format_that_it_cannot_difference():
    with pytest.raises(og.ArgumentError, match="output half is always float16"):
        og.gradcheck(FORMATS, ([1.0],))


def test_an_update_is_an_ordinary_output():
    cache, token = X.copy(), -np.ones(6, np.float32)
    result, pull = WRITE.pullback(cache, token, at=2)
    np.testing.assert_array_equal(result, [X[0], X[1], token, X[3]])
    np.testing.assert_array_equal(cache, X)
    gradients = pull(X)
    np.testing.assert_array_equal(gradients["cache"], [X[0], X[1], 0 * X[2], X[3]])
    np.testing.assert_array_equal(gradients["token"], X[2])
    counts = COUNT(np.zeros(3), np.array([5, 0, 1], np.int16), [2, 2, 0])
    assert (counts.dtype, counts.tolist()) == (np.int16, [6, 0, 3])


def test_a_new_seed_compiles_nothing_and_the_plans_stay_few():
    x = np.ones(40, np.float32)
    DROP(x, seed=0)
    compiles = og.stats()["compiles"]
    masks = {DROP(x, seed=seed).tobytes() for seed in range(CACHE_SIZE + 50)}
    assert len(masks) == CACHE_SIZE + 50
    assert og.stats()["compiles"] == compiles
    assert numpy_adapter._prepare.cache_info().currsize <= CACHE_SIZE


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (ATTRIBUTES, "(x, *, gain, shift=0.5, times=1, negate=False, mode='plain')"),
        (WINDOW, "(x, *, stride=(1, 1), affine=(1.0, 0.0))"),
        (og.op("op f(a[]?, b[], c[]?) -> y[] { y = b }"), "(a, b, c=None)"),
        (
            og.op("op f(x[], lambda[], z[]; from = 1, to = 2) -> y[] { y = x }"),
            "(x, input1, /, z, *, to=2, **attributes)",
        ),
    ],
)
def test_an_op_has_a_signature(op, expected):
    assert str(inspect.signature(op)) == expected


def test_help_shows_the_signature_and_the_comment():
    shown = pydoc.render_doc(WINDOW, renderer=pydoc.plaintext)
    assert "window(x, *, stride=(1, 1), affine=(1.0, 0.0)) -> y" in shown
    assert "Every few rows and columns." in shown
    assert "Scaled, and then shifted." in shown
    assert og.Op.__doc__.startswith("A differentiable operator")
    assert "value_and_grad" in pydoc.render_doc(og.Op, renderer=pydoc.plaintext)
    assert list(inspect.signature(og.Op).parameters) == ["definition"]
