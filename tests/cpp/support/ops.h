// Ops that several tests use: the catalogue's, and two that fold a row and then use it.
#pragma once

#include "jit/lang/catalogue.h"
#include "jit/lang/read.h"

namespace og::test {

constexpr const char* kRmsNorm = R"(op rms_norm(x[R, D], w[D]; eps = 1e-5) -> y like x {
  for r < R {
    let scale = rsqrt(sum(x[r, d] ** 2 for d < D) / D + eps)
    for d < D { y[r, d] = x[r, d] * scale * w[d] }
  }
})";
constexpr const char* kSoftmax = R"(op softmax(x[..., D]) -> y like x {
  let top = max(x[d] for d < D)
  let total = sum(exp(x[d] - top) for d < D)
  y[d] = exp(x[d] - top) / total
})";

inline Op builtin(std::string_view name) { return read_op(catalogue_source(name)); }

}  // namespace og::test
