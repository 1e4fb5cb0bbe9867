"""Each mistake gets the right class of error, and a message that says what to change."""

import pickle
import re

import numpy as np
import pytest
import torch

import opgraft as og
from binding_ops import ATTRIBUTES, GATHER, MULTIPLY, PEAK, TOTAL, run_python

X = np.ones(3)
MISSPELT = "op f(x[N]) -> y[N] {\n  y[i] = sqr(x[i])\n}"


def pull(*cotangents, **keywords):
    return MULTIPLY.pullback(X, X)[1](*cotangents, **keywords)


def enter(**options):
    with og.options(**options):
        pass


MISTAKES = {
    "gather: input at was not given": lambda: GATHER(X),
    "gather: takes the inputs (x, at), but got 3 by position": lambda: GATHER(X, [0], 1),
    "got 2 by position; attributes go by name": lambda: ATTRIBUTES(X, 2.0),
    "input x was given both by position and by name": lambda: GATHER(X, [0], x=X),
    "no input or attribute index; it has x, at": lambda: GATHER(X, index=[0]),
    "no input or attribute eps; it has x": lambda: TOTAL(X, eps=1),
    "attribute gain has no default, and must be given": lambda: ATTRIBUTES(X),
    "attribute gain must be a real, but got 'big'": lambda: ATTRIBUTES(X, gain="big"),
    "attribute gain must be a real, but got True": lambda: ATTRIBUTES(X, gain=True),
    "must be a number, a bool or a str, but got NoneType": lambda: ATTRIBUTES(X, gain=None),
    "attribute gain must be one value, but got shape [3]": lambda: ATTRIBUTES(X, gain=X),
    "attribute times must fit in 64 bits": lambda: ATTRIBUTES(X, gain=1, times=2**63),
    'must be one of "plain", "square", but got "cube"': lambda: ATTRIBUTES(X, gain=1, mode="cube"),
    "mode may not hold a zero character": lambda: ATTRIBUTES(X, gain=1, mode="plain\0"),
    "the gain may not be negative": lambda: ATTRIBUTES(X, gain=-1),
    "attribute gain is a tensor that needs a gradient": lambda: ATTRIBUTES(
        X, gain=torch.ones((), requires_grad=True)
    ),
    "total: x[N] must have 1 dimension, but got shape": lambda: TOTAL(np.ones((2, 2))),
    "gather: at must be ": lambda: GATHER(X, [0.5]),
    "input x must hold bools, ints or reals of 16 to 64 bits, but got complex128": lambda: TOTAL(
        X * 1j
    ),
    "but got torch.complex64": lambda: TOTAL(torch.ones(3, dtype=torch.complex64).conj()),
    "but got <U1": lambda: TOTAL(["a"]),
    "but got object": lambda: GATHER(X, [2**70]),
    "at holds 9223372036854775808, which does not fit a 64-bit int": lambda: GATHER(X, [2**63]),
    "gradcheck: attributes must be a dict, but got int": lambda: og.gradcheck(TOTAL, [X], 3),
    "input x must be a rectangular list of numbers": lambda: TOTAL([[1], [2, 3]]),
    "input x must be a rectangular list": lambda: TOTAL([torch.ones((), requires_grad=True)]),
    "an array, a list or a number, but got NoneType": lambda: TOTAL(None),
    "a list or a number, but got str": lambda: TOTAL("f32[3]"),
    "input x is a masked array": lambda: TOTAL(np.ma.array(X)),
    "input a is a torch.Tensor, but x is a numpy.ndarray": lambda: MULTIPLY(X, torch.ones(3)),
    "a cotangent for each real output (y), but got 2": lambda: pull(X, X),
    "the cotangent of y must have shape [3], but got []": lambda: pull(1.0),
    "must be a numpy.ndarray, but got a torch.Tensor": lambda: pull(torch.ones(3)),
    "wrt must be a list of names of inputs, but got [0]": lambda: pull(X, wrt=[0]),
    "wrt must be a list of names of inputs, but got 0": lambda: PEAK.vjp(0),
    "nothing_of_the_kind": lambda: PEAK.jvp(["nothing_of_the_kind"]),
    "input x must be described like 'f32[1024,3]'": lambda: TOTAL.plan("float[3]"),
    "but got 'f32[-1]'": lambda: TOTAL.plan("f32[-1]"),
    "fewer than 2**63 elements": lambda: TOTAL.plan(f"f32[{2**63}]"),
    "x[N] must have 1 dimension": lambda: TOTAL.plan("f32[]"),
    "pentium": lambda: TOTAL.plan(X).emit("pentium"),
    "the target must be a str, but got int": lambda: TOTAL.plan(X).explain(90),
    "the source of an op must be a str, but got bytes": lambda: og.op(b"op"),
    "get an Op from opgraft.op": lambda: og.Op(MISSPELT),
    "backend must be 'compiled' or 'reference', but got 'cpu'": lambda: enter(backend="cpu"),
    "device must be 'cpu' or 'cuda', but got ['cuda']": lambda: enter(device=["cuda"]),
    "deterministic must be False or True, but got 'no'": lambda: enter(deterministic="no"),
    "inputs must be a tuple, but got numpy.ndarray": lambda: og.gradcheck(TOTAL, X),
    "op must be an Op, but got function": lambda: og.gradcheck(pull, (X,)),
    "order must be an int of 1 or more, but got 0": lambda: og.gradcheck(TOTAL, (X,), order=0),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_argument_errors(message):
    with pytest.raises(og.ArgumentError, match=re.escape(message)):
        MISTAKES[message]()


def test_errors_are_also_pythons_own():
    for kind in og.SourceError, og.ArgumentError, og.RangeError, og.BackendError:
        assert issubclass(kind, og.Error)
    assert issubclass(og.ArgumentError, ValueError)
    assert issubclass(og.RangeError, IndexError)


def test_a_cached_plan_does_not_let_an_equal_value_of_another_type_through():
    ATTRIBUTES(X, gain=1, times=2)
    with pytest.raises(og.ArgumentError, match=r"times must be an int, but got 2\.0"):
        ATTRIBUTES(X, gain=1, times=2.0)


def test_a_source_error_has_its_place_even_in_another_process():
    with pytest.raises(og.SourceError, match=r"y\[i\] = sqr\(x\[i\]\)\n.*\^") as caught:
        og.op(MISSPELT)
    sent = pickle.loads(pickle.dumps(caught.value))
    assert (type(sent), str(sent)) == (og.SourceError, str(caught.value))
    assert (sent.line, sent.column) == (2, 10)


def test_a_source_error_names_its_file(tmp_path):
    path = tmp_path / "misspelt.og"
    path.write_text(MISSPELT)
    with pytest.raises(og.SourceError, match=r"misspelt\.og") as caught:
        og.load(path)
    assert (caught.value.line, caught.value.column) == (2, 10)


def test_a_range_error_leaves_the_op_usable(backend):
    with pytest.raises(og.RangeError, match=r"gather.*x.*7"):
        GATHER(X, [0, 7])
    assert GATHER(X, [0, 2]).tolist() == [1, 1]


def test_a_missing_gpu_is_a_backend_error(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = """
        import opgraft as og
        try:
            with og.options(device="cuda"):
                og.ops.scale([1.0], 2)
        except og.BackendError as error:
            print(error)
        og.check()
    """
    assert "CUDA" in run_python(script).upper()


def test_the_librarys_warnings_point_at_the_caller(monkeypatch, tmp_path):
    monkeypatch.delenv("OPGRAFT_BACKEND", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CC", str(tmp_path / "missing"))
    script = """
        import warnings
        import opgraft as og
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert og.ops.scale([1.0], 2) == 2
            assert og.ops.scale([[3.0]], 2) == 6
        (warning,) = caught
        print(warning.category.__name__, warning.filename, warning.lineno, warning.message)
    """
    assert re.match(r"RuntimeWarning <string> 6 .*compiler", run_python(script))
