// An index that is clamped or reflected at the edges is linear everywhere else. So its writes are
// cut into the inside, which can be gathered, and the edges, whose loops are a few trips long.
//
//   for i < N { y[max(i - 1, 0)] += x[i] }   =>   for i < N { if i >= 1 { y[i - 1] += x[i] } }
//                                                 y[0] += x[0]
#pragma once

#include "jit/program/formulas.h"

namespace og {

struct Unfolded {
  Contribution inside;
  std::vector<Contribution> edges;
};

/// Without edges, unless that leaves every index free of `min`, `max`, `abs` and conditionals.
Unfolded unfold_edges(const Contribution& contribution);

}  // namespace og
