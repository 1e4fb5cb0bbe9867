// A sum is rounded as its placement orders it, so two kernels that compute the same sum may get two
// values. Where it feeds a jump that shows: `s[i, j] == max(s[i, k] for k < M)` would hold for no
// `j`. Such a sum is computed once and stored, or else always added in the order of its terms.
//
//   sum(x[i, d] for d < 4096) in two nests   =>   total[i], which an earlier nest fills
//   sum(x[i, d] for d < 3)                   =>   sum_in_order(x[i, d] for d < 3)
#pragma once

#include "jit/program/program.h"

namespace og {

Program pin_rounding(Program program);

}  // namespace og
