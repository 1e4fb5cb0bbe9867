"""Ops with tuple attributes, output formats and updates, for the tests of every framework."""

import opgraft as og

WINDOW = og.op("""
# Every few rows and columns.
#
# Scaled, and then shifted.
op window(x[H, W]; stride[2] = 1, affine[2] = [1.0, 0.0])
    -> y[H // stride[0], W // stride[1]]: like x {
  y[i, j] = affine[0] * x[i * stride[0], j * stride[1]] + affine[1]
}""")

FORMATS = og.op("""
op formats(x[N]) -> half[N]: f16, level[N]: u8, signed[N]: i8, place[N]: i32 {
  half[i] = x[i] * x[i]
  level[i] = int(x[i] * 10)
  signed[i] = -int(x[i])
  place[i] = i
}""")

DOUBLE = og.op("op double(x[N], a[]) -> y[N]: f64 { y[i] = x[i] + a }")

WRITE = og.op("""
op write(cache[T, D], token[D]; at: int) -> next updates cache {
  next[at, d] = token[d]
}""")

COUNT = og.op("""
op count(shape[K], seen[K]: int, which[N]: int) -> now updates seen {
  for i < N { now[which[i]] += 1 }
}""")

DROP = og.op("""
op drop(x[N]; seed: int) -> y like x {
  y[i] = x[i] if uniform(seed, i) < 0.5 else 0
}""")

# Its first NaN is made forward for a negative x, and only in the gradient for an x of 0.
ROOTS = og.op("""
op roots(x[N]) -> y like x {
  y[i] = sqrt(x[i]) * x[i]
}""")
