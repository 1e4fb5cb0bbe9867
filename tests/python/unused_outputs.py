"""Ops with an output whose slope is infinite at zero, for the tests that leave it unused."""

import opgraft as og

TWO = og.op("op two(x[N]) -> sq[N], root[N] { sq[i] = x[i] ** 2; root[i] = sqrt(x[i]) }")

# The used output comes last, reads an unused one, and has a gradient that reads an int back.
CHAINED = og.op("""
op chained(x[N]) -> logs[N], top[]: int, cube[N], some[N]: bool, scaled[N] {
  let best = argmax(x[i] for i < N)
  top = best
  logs[i] = log(x[i])
  cube[i] = x[i] ** 3
  some[i] = x[i] > 0
  scaled[i] = cube[i] * x[best]
}""")

# Each output has an input to itself.
APART = og.op("op apart(a[N], b[N]) -> p[N], q[N] { p[i] = a[i] ** 2; q[i] = 2 * b[i] }")

# One output, whose slope in b is infinite at zero.
SUM = og.op("op sum_of(a[N], b[N]) -> y[N] { y[i] = a[i] ** 2 + sqrt(b[i]) }")

# Functions of one vector, from our ops and from the operators that every framework has.
CASES = {
    "an unused output": (lambda x: TWO(x)[0], lambda x: x**2),
    "among ints and bools": (lambda x: CHAINED(x)[4], lambda x: x**3 * x[1]),
    "an input of only the unused output": (lambda x: APART(x, x**0.5)[0], lambda x: x**2),
    "two in a row": (lambda x: APART(*TWO(x))[0], lambda x: x**4),
}
