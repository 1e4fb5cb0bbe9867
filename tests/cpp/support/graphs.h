// Ops over segments, and scatters, that several suites test.
#pragma once

#include <string>
#include <string_view>

#include "jit/lang/read.h"

namespace og::test {

constexpr const char* kAggregate =
    R"(op aggregate(x[M, F], w[E], start[N + 1]: KIND, source[E]: index) -> y[N, F] {
  y[i, f] = sum(w[e] * x[source[e], f] for start[i] <= e < start[i + 1])
})";

constexpr const char* kSegmentSoftmax = R"(op softmax(s[E, H], start[N + 1]: KIND) -> p like s {
  for i < N, h < H {
    let z = logsumexp(s[e, h] for start[i] <= e < start[i + 1])
    for start[i] <= e < start[i + 1] { p[e, h] += exp(s[e, h] - z) }
  }
})";

/// Each pixel goes through the list of its tile, and stops at a step of its own.
constexpr const char* kTiledLists = R"(
op lists(w[N], order[E]: int, start[A, B]: int, glow[H, W]) -> y[H, W] {
  for i < H, j < W {
    var left = 1.0
    scan start[i // 16, j // 16] <= e < start[i // 16, j // 16 + 1] {
      let share = sigmoid(w[order[e]] + glow[i, j] - 2)
      y[i, j] += left * share * e
      left = left * (1 - share)
      if left < 0.02 { break }
    }
  }
})";

constexpr const char* kSegmentMax =
    R"(op top(x[E, F], start[N + 1]: KIND) -> y[N, F], at[N, F]: int {
  for i < N, f < F {
    y[i, f] = max(max(x[e, f] for start[i] <= e < start[i + 1]), -9)
    at[i, f] = argmax(x[e, f] for start[i] <= e < start[i + 1])
  }
})";

constexpr const char* kGraphAttention =
    R"(op attend(q[N, D], v[M, D], start[N + 1]: KIND, source[E]: index) -> y[N, D] {
  for i < N {
    let z = logsumexp(score(q[i, :], v[source[e], :]) for start[i] <= e < start[i + 1])
    for d < D {
      y[i, d] = sum(exp(score(q[i, :], v[source[e], :]) - z) * v[source[e], d] for start[i] <= e < start[i + 1])
    }
  }
}
fn score(a[D], b[D]) = sum(a[d] * b[d] for d < D))";

constexpr const char* kScatterMax = R"(op scatter_max(x[E, F], to[E]: index; n = 4) -> y[n, F] {
  for e < E, f < F { y[to[e], f] max= x[e, f] }
})";

/// One of the ops above, with declared offsets or with plain ints.
inline Op segment_op(std::string source, bool is_declared) {
  constexpr std::string_view kHole = "KIND";
  return read_op(
      source.replace(source.find(kHole), kHole.size(), is_declared ? "offsets of E" : "int"));
}

}  // namespace og::test
