// Cheaper instructions where arithmetic is the limit, as in an op over all pairs, or in an
// activation of halves on a GPU. Where memory is, nothing would be gained.
//
// A division by something that a loop does not change becomes a product, and `exp` becomes `exp2`.
// On a GPU, other divisions, powers, `sqrt`, `sigmoid` and `softplus` give up their last bits and
// with them their branches, and an `rsqrt` whose argument has a floor skips the care for subnormal
// numbers.
//
//   sum(exp(d[i, j] / t) for j < N)   =>   sum(exp2(d[i, j] * (log2e / t)) for j < N)
#pragma once

#include <optional>

#include "jit/program/program.h"

namespace og {

/// A unit beside the usual arithmetic, with one instruction each for a reciprocal, a root and exp2.
struct SpecialFunctions {
  double from_instructions_per_byte;  // From which a whole program is worth moving to it.
};

Program cheapen(Program program, std::optional<SpecialFunctions> special);

}  // namespace og
