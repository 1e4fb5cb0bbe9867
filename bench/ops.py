"""Ops that are not in the catalogue, to show that a user's own op is as fast as one that is."""

import opgraft as og

rmsnorm = og.op("""
op rmsnorm(x[R, D], w[D]; eps = 1e-6) -> y like x {
  for r < R {
    let gain = rsqrt(sum(x[r, d] ** 2 for d < D) / D + eps)
    for d < D { y[r, d] = x[r, d] * gain * w[d] }
  }
}
""")

softmax = og.op("""
op softmax(x[R, D]) -> y like x {
  for r < R {
    let top = stop_gradient(max(x[r, d] for d < D))
    let total = sum(exp(x[r, d] - top) for d < D)
    for d < D { y[r, d] = exp(x[r, d] - top) / total }
  }
}
""")
