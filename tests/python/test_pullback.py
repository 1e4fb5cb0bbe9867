"""What `pull` makes of a missing cotangent, and of arrays that have changed since the call."""

import array_api_strict
import numpy as np
import pytest
import torch

import opgraft as og
from binding_ops import MULTIPLY, PEAK, TOTAL
from unused_outputs import APART, CHAINED, TWO

ROWS, WEIGHTS = np.array([[1.0, 3.0], [4.0, 2.0]]), np.array([5.0, 7.0])


def test_a_cotangent_of_none_leaves_its_output_out(backend):
    x, one = np.array([0.0, 2.0]), np.ones(2)
    assert TWO.pullback(x)[1](one, None)["x"].tolist() == [0, 4]
    assert CHAINED.pullback(x)[1](None, None, one)["x"].tolist() == [0, 32]
    gradients = APART.pullback(x, x)[1](None, one)
    assert {name: each.tolist() for name, each in gradients.items()} == {"a": [0, 0], "b": [2, 2]}


def test_with_no_cotangent_at_all_the_gradients_are_zero(backend):
    _, pull = TWO.pullback(np.float32([0, 2]))
    np.testing.assert_array_equal(pull(None, None)["x"], np.float32([0, 0]), strict=True)
    with pytest.raises(og.ArgumentError, match="sq"):
        pull(None, None, wrt=["sq"])


def _scribble(*arrays):
    for array in arrays:
        array[...] = 0


def _peak_gradient(x, w):
    """Of the sum of `top`, in x."""
    at = x.argmax(1)
    return 2 * x * w * (np.arange(x.shape[1]) == at[:, None])


@pytest.mark.parametrize("convert", [np.array, array_api_strict.asarray], ids=["NumPy", "DLPack"])
def test_arrays_that_count_no_changes_give_the_gradient_at_their_old_values(convert):
    x, w = convert(ROWS.copy()), convert(WEIGHTS.copy())
    (_, at, *_), pull = PEAK.pullback(x, w)
    _scribble(x, w, at)
    assert (
        np.from_dlpack(pull([1, 1], None)["x"]).tolist() == _peak_gradient(ROWS, WEIGHTS).tolist()
    )


@pytest.mark.gpu
def test_cupy_arrays_give_the_gradient_at_their_old_values():
    cupy = pytest.importorskip("cupy", reason="needs CuPy")
    x, w = cupy.asarray(ROWS), cupy.asarray(WEIGHTS)
    (_, at, *_), pull = PEAK.pullback(x, w)
    _scribble(x, w, at)
    assert pull([1, 1], None)["x"].tolist() == _peak_gradient(ROWS, WEIGHTS).tolist()


def test_a_tensorflow_variable_gives_the_gradient_at_its_old_values():
    import tensorflow as tf

    x, keep = tf.Variable([1.0, 2.0]), tf.Variable([True, False])
    masked = og.op("op masked(x[N], keep[N]: bool) -> y[N] { y[i] = x[i] ** 2 if keep[i] else 0 }")
    _, pull = masked.pullback(x, keep)
    x.assign([5.0, 5.0])
    keep.assign([False, True])
    assert pull([1, 1])["x"].numpy().tolist() == [2, 0]


def test_a_tensor_from_inference_mode_gives_the_gradient_at_its_old_values(backend):
    with torch.inference_mode():
        x = torch.tensor([1.0, 2.0], device=backend.device)
        _, pull = TOTAL.pullback(x)
        _scribble(x)
        assert pull(1)["x"].tolist() == [2, 4]


@pytest.mark.parametrize("name", ["x", "w", "at"])
def test_a_tensor_that_has_changed_is_an_error(name, backend):
    x, w = (torch.tensor(each, device=backend.device) for each in (ROWS, WEIGHTS))
    (_, at, *_), pull = PEAK.pullback(x, w)
    _scribble({"x": x, "w": w, "at": at}[name][1:])
    with pytest.raises(og.ArgumentError, match=f"peak: {name} was changed in place after the call"):
        pull([1, 1], None)


def test_a_tensor_that_the_gradient_does_not_read_may_change():
    x, a = torch.tensor([1.0, 2.0]), torch.tensor([3.0, 4.0])
    _, pull = MULTIPLY.pullback(x, a)
    _scribble(x)
    assert pull([1, 1], wrt=["x"])["x"].tolist() == [3, 4]


def test_an_op_with_no_gradient_fails_only_when_it_is_pulled():
    y, pull = og.op("op half(n[N]: int) -> y[N] { y[i] = n[i] / 2 }").pullback([3])
    assert y.tolist() == [1.5]
    with pytest.raises(og.ArgumentError, match="vjp of half"):
        pull([1])
