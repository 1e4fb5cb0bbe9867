// Joining two loops that only ever appear as `outer * extent + inner`, as the axes of dense
// tensors do. One long loop has no short rows to waste lanes on, and takes less index arithmetic.
//
//   y[3 * i + j] = x[3 * i + j] for i < 1000, j < 3   =>   y[i_j] = x[i_j] for i_j < 3000
#pragma once

#include "jit/program/program.h"

namespace og {

/// Takes a flattened nest. Loops that folds share with the stores are joined in both or neither.
Nest merge_loops(Nest nest);

}  // namespace og
