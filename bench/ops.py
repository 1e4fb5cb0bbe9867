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

rotary = og.op("""
op rotary(x[B, S, H, 2 * D], cos[S, D], sin[S, D]) -> y like x {
  for b < B, s < S, h < H, d < D {
    let first = x[b, s, h, d]
    let second = x[b, s, h, D + d]
    y[b, s, h, d] = first * cos[s, d] - second * sin[s, d]
    y[b, s, h, D + d] = second * cos[s, d] + first * sin[s, d]
  }
}
""")

stencil = og.op("""
op stencil(x[H, W]) -> y like x {
  y[i, j] = (x[i - 1, j] ?? 0) + (x[i + 1, j] ?? 0) + (x[i, j - 1] ?? 0) + (x[i, j + 1] ?? 0) -
    4 * x[i, j]
}
""")

gaussian_sum = og.op("""
op gaussian_sum(x[N, D], y[M, D], weight[M]; sigma = 0.25) -> total[N] {
  total[i] = sum(
    weight[j] * exp(-sum((x[i, d] - y[j, d]) ** 2 for d < D) / (2 * sigma ** 2)) for j < M
  )
}
""")

gather_rows = og.op("""
op gather_rows(table[V, D], index[N]: int) -> y[N, D] { y[n, d] = table[index[n], d] }
""")
