// Reordering the products of a derivative, so that what a long sum does not change is multiplied in
// once, after it.
//
// A user's product stays as written, since its order may be what keeps it from overflowing. But the
// chain rule multiplies a seed by one slope after another, in an order that nobody chose.
//
//   sum(2 * d_y[i] * slope[i, j] for j < N)   =>   2 * d_y[i] * sum(slope[i, j] for j < N)
//
// So does a cotangent that an earlier sweep has added up. A layer norm's gradient then finds both
// of its sums in one sweep.
//
//   t = sum(g[j] * x[j] for j < N)
//   sum(g[j] + t * x[j] for j < N)            =>   sum(g[j] for j < N) + t * sum(x[j] for j < N)
#pragma once

#include "jit/program/program.h"

namespace og {

Program regroup(Program program);

}  // namespace og
