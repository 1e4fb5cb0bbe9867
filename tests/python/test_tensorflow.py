"""TensorFlow's tensors, tapes, graphs and Keras, against the same formulas in TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf

import kept_ops
import opgraft as og
from framework_ops import NEAREST, PICK, WAVE, run_the_manual_on
from opgraft._frameworks import dlpack
from signature_ops import FORMATS, ROOTS, WINDOW, WRITE


def wave(x, w, gain=1.0):
    return gain * tf.sin(x * w), tf.reduce_sum(x * tf.exp(w))


def nearest(p, q):
    which = tf.argmin((p[:, None] - q) ** 2, 1)
    gap = p - tf.gather(q, which)
    return gap**3, which, tf.abs(gap) < 0.2


def normal(*shape, dtype=tf.float32):
    return tf.cast(np.random.default_rng(shape).normal(size=shape), dtype)


def assert_close(actual, expected, tolerance=2e-5):
    tf.nest.assert_same_structure(actual, expected, check_types=False)
    for ours, theirs in zip(*map(tf.nest.flatten, (actual, expected)), strict=True):
        theirs = tf.convert_to_tensor(theirs)
        assert isinstance(ours, tf.Tensor)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        pair = (tf.cast(each, tf.float64) for each in (ours, theirs))
        np.testing.assert_allclose(*pair, rtol=tolerance, atol=tolerance)


def loss(op, x, w):
    y, total = op(x, w, gain=1.5)
    return tf.reduce_sum(y**2) + tf.tanh(total / 9)


def gradients_to_third_order(op, x, w):
    with tf.GradientTape() as third:
        third.watch([x, w])
        with tf.GradientTape() as second:
            second.watch([x, w])
            with tf.GradientTape() as first:
                first.watch([x, w])
                value = loss(op, x, w)
            slopes = first.gradient(value, [x, w])
            value = tf.add_n([tf.reduce_sum(tf.sin(each)) for each in slopes])
        curvatures = second.gradient(value, [x, w])
        value = tf.add_n([tf.reduce_sum(tf.sin(each)) for each in curvatures])
    return slopes, curvatures, third.gradient(value, [x, w])


eagerly_and_in_a_graph = pytest.mark.parametrize(
    "staged", [lambda function: function, tf.function], ids=["eager", "graph"]
)


@eagerly_and_in_a_graph
def test_nested_tapes(staged):
    x, w = normal(2, 3, dtype=tf.float64), normal(3, dtype=tf.float64)
    ours = staged(lambda x, w: gradients_to_third_order(WAVE, x, w))(x, w)
    assert_close(ours, gradients_to_third_order(wave, x, w), 1e-9)


@eagerly_and_in_a_graph
def test_a_tape_around_a_call_with_int_and_bool_outputs(staged):
    p, q = normal(6), tf.Variable(normal(4))

    def results(op):
        with tf.GradientTape() as tape:
            outputs = op(p, q)
            picked = tf.gather(outputs[0], [0, 0, 5])  # Its gradient is not a dense tensor.
        return outputs, tape.gradient(picked, q)

    assert_close(results(staged(lambda p, q: NEAREST(p, q))), results(nearest))


def test_an_output_that_is_not_used():
    def gradient(op):
        x = tf.Variable(normal(2, 3))
        with tf.GradientTape() as tape:
            y, _ = op(x, normal(3))
        return tape.gradient(y, x)

    assert_close(gradient(WAVE), gradient(wave))


TWO = og.op("op two(x[N]) -> sq[N], root[N] { sq[i] = x[i] ** 2; root[i] = sqrt(x[i]) }")


@eagerly_and_in_a_graph
def test_the_slopes_of_an_unused_output_do_not_matter(staged):
    def first_and_second(x):
        with tf.GradientTape() as second:
            second.watch(x)
            with tf.GradientTape() as first:
                first.watch(x)
                square = TWO(x)[0]
            slope = first.gradient(square, x)
        return slope, second.gradient(slope, x)

    x = tf.constant([0.0, 2.0])
    assert_close(staged(first_and_second)(x), (2 * x, tf.fill([2], 2.0)))


def test_nor_do_they_for_tf_gradients_or_under_vectorized_map():
    @tf.function
    def slopes(x):
        mapped = tf.vectorized_map(lambda row: TWO(row)[0], x)
        return tf.gradients(TWO(x[0])[0], x)[0], tf.gradients(mapped, x)[0]

    x = tf.constant([[0.0, 2.0], [3.0, 0.0]])
    assert_close(slopes(x), (2 * x * [[1.0], [0.0]], 2 * x))


@eagerly_and_in_a_graph
@pytest.mark.parametrize("mapped", ["x", "w", "both", "neither"])
def test_a_gradient_through_vectorized_map(staged, mapped):
    def results(op, xs, ws):
        def member(pair):
            x = pair[0] if mapped in ("x", "both") else xs[0]
            return op(x, pair[1] if mapped in ("w", "both") else ws[0])

        with tf.GradientTape() as tape:
            tape.watch([xs, ws])
            y, total = tf.vectorized_map(member, (xs, ws))
            value = tf.reduce_sum(y**2) + tf.reduce_sum(tf.sin(total))
        return y, total, tape.gradient(value, [xs, ws])

    xs, ws = normal(4, 2, 3, dtype=tf.float64), normal(4, 3, dtype=tf.float64)
    assert_close(staged(lambda *both: results(WAVE, *both))(xs, ws), results(wave, xs, ws), 1e-9)


def test_nested_maps_and_gradients_for_each_example():
    def results(op):
        def example(p):
            with tf.GradientTape() as tape:
                tape.watch(q)
                gap, which, _ = op(p, q)
            return which, tf.convert_to_tensor(tape.gradient(gap, q))

        return tf.vectorized_map(lambda ps: tf.vectorized_map(example, ps), normal(2, 3, 5))

    q = normal(4)
    assert_close(results(NEAREST), results(nearest))


def test_a_map_over_a_function_with_a_branch():
    def slope(op):
        @tf.function
        def member(x):
            return tf.cond(x[0] > 0, lambda: op(x, w)[0], lambda: op(w, x, gain=2)[0])

        with tf.GradientTape() as tape:
            tape.watch(w)
            y = tf.vectorized_map(member, normal(6, 3))
        return y, tape.gradient(y, w)

    w = normal(3)
    assert_close(slope(WAVE), slope(wave))


def test_a_map_of_unknown_length_and_a_jacobian():
    def results(op):
        @tf.function(input_signature=[tf.TensorSpec([None, 3])])
        def slope(xs):
            return tf.gradients(tf.vectorized_map(lambda x: op(x, w)[0], xs), xs)[0]

        with tf.GradientTape() as tape:
            tape.watch(w)
            y = op(normal(2, 3), w)[0]
        return tf.convert_to_tensor(slope(normal(5, 3))), tape.jacobian(y, w)

    w = normal(3)
    assert_close(results(WAVE), results(wave))


def test_tf_gradients_with_sizes_that_are_not_known():
    shapes = []

    def gradients(op):
        @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([3])])
        def function(x, w):
            slopes = tf.gradients(loss(op, x, w), [x, w])
            shapes.append([each.shape.as_list() for each in (*op(x, w), *slopes)])
            return slopes, tf.gradients(tf.reduce_sum(slopes[0] ** 2), [x, w])

        return [function(normal(rows, 3), normal(3)) for rows in (2, 0, 5)]

    assert_close(gradients(WAVE), gradients(wave), 1e-4)
    assert shapes == [[[None, 3], [], [None, 3], [3]]] * 2


def test_forward_mode():
    def tangent(op):
        x, w = normal(2, 3), normal(3)
        with tf.autodiff.ForwardAccumulator(x, tf.cos(x)) as accumulator:
            y, _ = op(x, w)
        return accumulator.jvp(y)

    assert_close(tangent(WAVE), tangent(wave))


def test_autograph_leaves_the_library_alone(caplog):
    op = og.op("op twice(x[N]) -> y like x { y[i] = 2 * x[i] }")

    @tf.function
    def function(x):
        return op(x), op.grad(x)["x"], op.pullback(x)[1](x)["x"]

    x = normal(3)
    assert_close(function(x), (2 * x, tf.fill([3], 2.0), 2 * x))
    assert "AutoGraph" not in caplog.text


def test_a_keras_layer_trains():
    class Scale(tf.keras.layers.Layer):
        def build(self, shape):
            self.a = self.add_weight(shape=shape[-1:], initializer="zeros")

        def call(self, x):
            return og.ops.scale(x, self.a)

    layer, inputs = Scale(), tf.keras.Input([3])
    model = tf.keras.Model(inputs, layer(inputs))
    assert model.output_shape == (None, 3)
    model.compile(tf.keras.optimizers.SGD(0.5), "mse", jit_compile=False)
    x = normal(50, 3)
    model.fit(x, x * [3, -1, 0.5], batch_size=16, epochs=10, verbose=0)
    np.testing.assert_allclose(layer.a, [3, -1, 0.5], atol=0.01)


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16])
def test_half_types_and_what_may_stand_beside(dtype):
    x = normal(5, dtype=dtype)
    assert_close(og.ops.scale(x, 2), 2 * x)
    assert_close(PICK(x, np.array([4, 0], np.int32)), tf.gather(x, [4, 0]))


def test_results_share_memory_with_nothing():
    first, second = (og.ops.scale(tf.constant(value), 2) for value in (1.0, 4.0))
    assert (first, second, tf.zeros(())) == (2, 8, 0)


def test_errors():
    with pytest.raises(og.ArgumentError, match=r"wave: .*w"):
        tf.function(WAVE).get_concrete_function(tf.TensorSpec([2, 3]), tf.TensorSpec([4]))
    with pytest.raises(og.Error, match="input x must have a known rank"):
        tf.function(WAVE).get_concrete_function(tf.TensorSpec(None), tf.TensorSpec([4]))
    with pytest.raises(og.ArgumentError, match="input x must be a dense tensor"):
        WAVE(tf.ragged.constant([[1.0], [1.0, 2.0]]), normal(2))
    with pytest.raises(og.ArgumentError, match=r"input x must hold .* but got string"):
        WAVE(tf.constant(["a"]), normal(1))
    with pytest.raises(og.ArgumentError, match="attribute gain is a tensor that needs a gradient"):
        WAVE(normal(2), normal(2), gain=tf.Variable(1.0))
    with pytest.raises(og.RangeError, match="index 7 is out of range"):
        PICK(normal(3), [7])
    with pytest.raises(tf.errors.OpError, match="index 7 is out of range"):
        tf.function(PICK)(normal(3), tf.constant([7]))


def test_the_manual_runs(tmp_path):
    run_the_manual_on("TensorFlow", tmp_path)


@pytest.mark.parametrize("trace", [lambda f: f, tf.function])
def test_tuples_formats_and_updates(trace):
    @trace
    def results(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            written = WRITE(x, 3 * x[0], at=1)
        return WINDOW(x, stride=(2, 1), affine=2.0), tape.gradient(written, x), FORMATS(x[1])

    window, gradient, formats = results(tf.constant([[1.0, 2.0], [3.0, 4.0]]))
    assert (window.numpy().tolist(), gradient.numpy().tolist()) == ([[4, 6]], [[4, 4], [0, 0]])
    assert [y.dtype for y in formats] == [tf.float16, tf.uint8, tf.int8, tf.int32]
    assert [y.numpy().tolist() for y in formats] == [[9, 16], [30, 40], [-3, -4], [0, 1]]


def test_value_and_grad_and_what_to_do_instead_of_into():
    x = tf.Variable([4.0, 9.0])
    value, gradients = tf.function(ROOTS.value_and_grad)(x)
    assert_close(value, tf.constant([8.0, 27.0]))
    assert_close(gradients["x"], tf.constant([3.0, 4.5]))
    with pytest.raises(og.Error, match=r"into cannot write to a tensorflow.*variable's assign"):
        ROOTS.into(x, x)


def test_check_nan_holds_forward_and_backward():
    x = tf.Variable([4.0, 0.0])
    with og.options(check_nan=True), tf.GradientTape() as tape:
        with pytest.raises(og.NanError, match=r"line 3: sqrt\(-4.0\) is NaN"):
            ROOTS(-x)
        y = ROOTS(x)
    with pytest.raises(og.NanError, match=r"line 3: .* is NaN, where i = 1"):
        tape.gradient(y, x)


@pytest.mark.parametrize("op", [kept_ops.LOSS, kept_ops.PEAK], ids=["logsumexp", "max"])
@pytest.mark.parametrize("in_a_graph", [False, True])
def test_a_tape_keeps_values_for_the_gradient(op, in_a_graph, monkeypatch):
    if op is kept_ops.PEAK and tf.config.get_visible_devices("GPU"):
        pytest.skip("positions are not kept on a GPU")
    roles, run = [], dlpack.run
    monkeypatch.setattr(
        dlpack, "run", lambda op, *rest: roles.append(kept_ops.role_of(op)) or run(op, *rest)
    )

    def slopes(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            energy = tf.reduce_sum(op(x) ** 2) / 2
        return tape.gradient(energy, x)

    def bend(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            along = tf.reduce_sum(slopes(x) * kept_ops.DIRECTION)
        return tape.gradient(along, x)

    def by_rows(x):
        return tf.vectorized_map(slopes, x[:, None])[:, 0]

    def result_of(function):
        unknown_sizes = [tf.TensorSpec([None, None])]
        traced = tf.function(lambda x: function(x), unknown_sizes) if in_a_graph else function
        return traced(tf.constant(kept_ops.X))

    result_of(op)
    assert roles == ["plain"]
    kept_ops.assert_close(result_of(slopes), kept_ops.gradient(op))
    kept_ops.assert_close(result_of(by_rows), kept_ops.gradient(op))
    assert set(roles[1:]) == {"keeping", "resume"}
    kept_ops.assert_close(result_of(bend), kept_ops.curvature(op))
