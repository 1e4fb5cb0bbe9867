"""Finds the `a` of noisy samples of `a * x` in TensorFlow, by the derived gradient of an op."""

import argparse

import tensorflow as tf

import opgraft as og

# `...` stands for any axes. Those of x and a broadcast, so the gradient of a is summed over them.
scale = og.op("op scale(x[...], a[...]) -> y[...] { y = a * x }")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--a", type=float, default=3.2, help="the value to be found")
    parser.add_argument("--steps", type=int, default=50)
    arguments = parser.parse_args()

    tf.random.set_seed(0)
    x = tf.random.normal([1000])
    y = arguments.a * x + tf.random.normal([1000], stddev=0.1)

    a = tf.Variable([0.0])
    optimizer = tf.keras.optimizers.SGD(learning_rate=0.1)

    @tf.function
    def train_step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(scale(x, a) - y))
        optimizer.apply_gradients([(tape.gradient(loss, a), a)])
        return loss

    for step in range(arguments.steps):
        loss = train_step()
        if step % max(arguments.steps // 10, 1) == 0:
            print(f"step {step:3}  loss {loss:.4f}")
    print(f"a = {a[0]:.3f}")


if __name__ == "__main__":
    main()
