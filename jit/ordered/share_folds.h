// Lets are inlined, so a long fold stands in every store that uses it, and at every step. Inside a
// recurrence each is computed once, in the outermost body that can, and kept in a local.
//
//   sweep t                                    total = sum(w[k] for k < K)
//     h[t + 1] += h[t] / sum(w[k] for k)  =>   sweep t
//                                                h[t + 1] += h[t] / total
#pragma once

#include "jit/program/program.h"

namespace og {

Program share_folds(Program program);

}  // namespace og
