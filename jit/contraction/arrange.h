// Rewrites the folds of a value into the forms that a block can sweep (sweeps.h). The value means
// what it did, but for the order of its sums and of the factors in their terms.
//
//   sum(sum(dy[i, d] * v[j, d] * p[i, j] for j) for d)
//     =>   sum(p[i, j] * sum(dy[i, d] * v[j, d] for d) for j)
#pragma once

#include "jit/program/tiling.h"

namespace og {

/// A fold for each row that stands inside another fold is left as it is, unless `inner_rows`.
Value arrange(const Value& value, const TileAxes& axes, bool inner_rows);

}  // namespace og
