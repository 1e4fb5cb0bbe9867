// Reindexing: from "each point adds a value to an element" to "each element is this sum".
//
// Solving the indices for the loop variables turns a shift, a rotation, a stride, a stencil or the
// second half of an all-pairs gradient into a gather, whose elements have one owner and need no
// clearing.
//
//   for i < N, k < 3 { y[i + k] += w[k] * x[i] }   =>   y[j] = sum(w[k] * x[j - k] ?? 0 for k < 3)
#pragma once

#include "jit/program/formulas.h"

namespace og {

struct Gathered {
  Value sum;
  /// The terms that it takes to evaluate the sum at one element. An index that cannot be solved is
  /// compared at every point, which can be far more work than scattering.
  double terms;
};

/// What `contribution` adds to the element `at`, whose variables it must not use.
Gathered gather(Contribution contribution, const Values& at);

/// Makes its check at every point of its loops.
Value any_failure(const Contribution& contribution);

}  // namespace og
