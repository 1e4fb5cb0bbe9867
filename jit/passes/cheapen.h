// Cheaper instructions for arithmetic that is done many times for each element moved, as in an op
// over all pairs. Elsewhere memory is the limit, and nothing would be gained.
//
// A division by something that a loop does not change becomes a product, `exp` becomes `exp2`, and
// an `rsqrt` whose argument has a floor skips the care for subnormal numbers.
//
//   sum(exp(d[i, j] / t) for j < N)   =>   sum(exp2(d[i, j] * (log2e / t)) for j < N)
#pragma once

#include "jit/program/program.h"

namespace og {

Program cheapen(Program program, bool has_quick_rsqrt);

}  // namespace og
