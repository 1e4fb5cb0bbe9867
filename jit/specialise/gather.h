// Reindexing: from "each point adds a value to an element" to "each element is this sum".
//
// Solving the indices for the loop variables turns a shift, a stride, a stencil or the second half
// of an all-pairs gradient into a gather, whose elements have one owner and need no clearing.
#pragma once

#include "jit/value/value.h"

namespace og {

/// One `+=` of the source, with the loops and guards between it and its target's declaration.
struct Contribution {
  Values loops;  // Outermost first.
  Values indices;
  Value value;
  Value guard;
  Value check;  // That the indices are in range, unless that is known.
};

struct Gathered {
  Value sum;
  /// The terms that it takes to evaluate the sum at one element. An index that cannot be solved is
  /// compared at every point, which can be far more work than scattering.
  double terms;
};

/// What `contribution` adds to the element `at`, whose variables it must not use.
Gathered gather(Contribution contribution, const Values& at);

}  // namespace og
