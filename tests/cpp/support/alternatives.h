// Ops for which the cost model weighs an alternative.
#pragma once

namespace og::test {

constexpr const char* kEdges = R"(let TAPS = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
op edges(x[B, H, W]) -> y like x {
  for b < B, i < H, j < W {
    let patch[p < 3, q < 3] = x[b, clamp(i + p - 1, 0, H - 1), clamp(j + q - 1, 0, W - 1)]
    let across = sum(TAPS[p, q] * patch[p, q] for p < 3, q < 3)
    let down = sum(TAPS[q, p] * patch[p, q] for p < 3, q < 3)
    y[b, i, j] = sqrt(across ** 2 + down ** 2 + 0.01)
  }
})";

constexpr const char* kMaxPool =
    R"(op max_pool(x[N, H, W, C]) -> y[N, (H + 1) // 2, (W + 1) // 2, C] {
  y[n, i, j, c] = max(x[n, 2 * i + p - 1, 2 * j + q - 1, c] ?? -inf for p < 3, q < 3)
})";

constexpr const char* kBatchNorm = R"(op batch_norm(x[N, C], w[C]) -> y like x {
  for c < C {
    let mean = sum(x[n, c] for n < N) / N
    let variance = sum((x[n, c] - mean) ** 2 for n < N) / N
    for n < N { y[n, c] = (x[n, c] - mean) * rsqrt(variance + 1e-5) * w[c] }
  }
})";

constexpr const char* kPush = R"(op push(x[E, 3], to[E]: int; count: int) -> y[count, 3] {
  for e < E, d < 3 { y[to[e], d] += x[e, d] }
})";

constexpr const char* kUnpack = R"(op unpack(scale[B], packed[B, K]: int, code[16]) -> w[B, 2 * K] {
  for b < B, k < K {
    w[b, 2 * k] = code[packed[b, k] >> 4] * scale[b]
    w[b, 2 * k + 1] = code[packed[b, k] & 15] * scale[b]
  }
})";

}  // namespace og::test
