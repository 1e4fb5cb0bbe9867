"""Ops whose gradients read kept values, with NumPy's formulas for two orders of derivatives."""

import numpy as np

import opgraft as og

LOSS = og.op("op loss(x[N, V]) -> y[N] { y[n] = logsumexp(x[n, v] for v < V) }")
# Its gradient reads the position of the largest element, and not `x`. Its derivatives do read `x`.
PEAK = og.op("op peak(x[N, V]) -> y[N] { y[n] = max(x[n, v] for v < V) }")

X, DIRECTION = np.float32(np.random.default_rng(0).normal(size=(2, 6, 300)))


def _value_and_slopes(op):
    """Of each row, with the product of its Hessian and DIRECTION."""
    x = X.astype(np.float64)
    if op is PEAK:
        return x.max(1, keepdims=True), x == x.max(1, keepdims=True), 0
    total = np.exp(x).sum(1, keepdims=True)
    p = np.exp(x) / total
    return np.log(total), p, p * (DIRECTION - (p * DIRECTION).sum(1, keepdims=True))


def gradient(op):
    """Of `sum(op(x) ** 2) / 2`."""
    value, slopes, _ = _value_and_slopes(op)
    return value * slopes


def curvature(op):
    """The derivative of that gradient along DIRECTION."""
    value, slopes, bend = _value_and_slopes(op)
    return (slopes * DIRECTION).sum(1, keepdims=True) * slopes + value * bend


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def role_of(definition):
    if definition.takes_kept_values:
        return "resume"
    if any(name.startswith("kept_") for name in definition.output_names):
        return "keeping"
    return definition.name.partition("_")[2] or "plain"
