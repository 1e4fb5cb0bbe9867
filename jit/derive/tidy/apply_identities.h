// A slope is written for any operands. With literals in it, much of it is known: that of `x ** 2`
// tests whether 2 is 0, and raises `x` to the power 2 - 1.
//
//   0 if 2 == 0 else g * 2 * x ** (2 - 1)   =>   g * 2 * x
#pragma once

#include "jit/ir/op.h"

namespace og {

/// Works out what literals decide, in expressions and in branches. `0 * x` is not among that,
/// since `x` may be infinite or NaN.
Block apply_identities(Block body);

}  // namespace og
