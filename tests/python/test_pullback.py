"""What `pull` makes of a missing cotangent, and of arrays that have changed since the call."""

import numpy as np
import pytest

import opgraft as og
from unused_outputs import APART, CHAINED, TWO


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
