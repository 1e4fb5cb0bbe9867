// Ops with scans that several tests use, one for each kind of state.
#pragma once

namespace og::test {

constexpr const char* kRunningTotal =
    "op running_total(x[N]) -> y[N] { scan i < N { y[i] = (y[i - 1] ?? 0) + x[i] } }";

constexpr const char* kRecursiveFilter = R"(op recursive_filter(x[..., T], a[K]) -> y like x {
  scan t < T { y[t] = x[t] - sum(a[k] * (y[t - k] ?? 0) for 1 <= k < K) }
})";

constexpr const char* kWarpCost = R"(op warp_cost(cost[..., N, M]) -> total[...] {
  acc r[N, M]
  scan i < N, j < M {
    let before = min(r[i - 1, j - 1] ?? inf, min(r[i - 1, j] ?? inf, r[i, j - 1] ?? inf))
    r[i, j] = cost[i, j] + (0 if i + j == 0 else before)
  }
  total = r[N - 1, M - 1]
})";

constexpr const char* kBlend = R"(op blend(alpha[R, S], colour[R, S, 3]) -> pixel[R, 3], left[R] {
  for r < R {
    var light = 1.0
    scan s < S {
      for c < 3 { pixel[r, c] += light * alpha[r, s] * colour[r, s, c] }
      light = light * (1 - alpha[r, s])
      if light < 0.4 { break }
    }
    left[r] = light
  }
})";

constexpr const char* kStateSpace =
    R"(op state_space(u[T], decay[N], into[T, N], out_of[T, N]) -> y[T], last[N] {
  var h[n < N] = 0.0
  scan t < T {
    h[n] = decay[n] * h[n] + into[t, n] * u[t]
    y[t] = sum(out_of[t, n] * h[n] for n < N)
  }
  last[n] = h[n]
})";

constexpr const char* kWave = R"(op wave(first[H, W], speed[H, W]; steps: int) -> last[H, W] {
  var u[i < H, j < W] = first[i, j]
  var before[i < H, j < W] = first[i, j]
  scan t < steps {
    let next[i < H, j < W] = 2 * u[i, j] - before[i, j] + 0.1 * speed[i, j] *
      ((u[i - 1, j] ?? 0) + (u[i + 1, j] ?? 0) + (u[i, j - 1] ?? 0) + (u[i, j + 1] ?? 0) - 4 * u[i, j])
    before[i, j] = u[i, j]
    u[i, j] = next[i, j]
  }
  last[i, j] = u[i, j]
})";

constexpr const char* kNewtonRoot = R"(op newton_root(x[N]) -> y[N] { y[i] = root(2 + x[i]) }
fn root(a) {
  var r = a
  scan k < 1000000000 {
    let step = (r * r - a) / (2 * r)
    r -= step
    if abs(step) < 1e-6 { break }
  }
  return r
})";

}  // namespace og::test
