// Ops that hold products of matrices.
#pragma once

#include <string>

#include "jit/support/text.h"

namespace og::test {

constexpr const char* kMatmul =
    "op matmul(a[N, K], b[K, M]) -> y[N, M] { y[n, m] = sum(a[n, k] * b[k, m] for k < K) }";

constexpr const char* kKernelSum = R"(op kernel_sum(a[N, D], b[M, D], v[M]) -> y[N] {
  y[n] = sum(exp(-sum((a[n, d] - b[m, d]) ** 2 for d < D) / D) * v[m] for m < M)
})";

/// `keys` is the range of `j`, and `score` what becomes of the product `s`.
inline std::string attention(std::string_view keys = "j < M", std::string_view score = "s") {
  return concat("fn score(s, i, j) = ", score, R"(
fn logit(a[D], b[D], i, j) = score(sum(a[d] * b[d] for d < D) * rsqrt(D), i, j)
op attention(q[..., L, D], k[..., M, D], v[..., M, E]) -> y[..., L, E] {
  for i < L {
    let z = logsumexp(logit(q[i, :], k[j, :], i, j) for )",
                keys, R"()
    for e < E { y[i, e] = sum(exp(logit(q[i, :], k[j, :], i, j) - z) * v[j, e] for )",
                keys, R"() }
  }
})");
}

constexpr const char* kDocuments = R"(
op documents(q[..., L, D], k[..., L, D], v[..., L, D], start[S + 1]: offsets of L) -> y like q {
  for s < S, start[s] <= i < start[s + 1] {
    let z = logsumexp(dot(q[i, :], k[j, :]) for start[s] <= j <= i)
    for d < D { y[i, d] = sum(exp(dot(q[i, :], k[j, :]) - z) * v[j, d] for start[s] <= j <= i) }
  }
})";

}  // namespace og::test
