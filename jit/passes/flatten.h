// From indices to addresses. Each read gets a mask, made of the bounds that range analysis cannot
// clear. Variables may not leave their ranges after this.
//
//   x[i, j + 1]   =>   x[64 * i + j + 1 if j < 63]        # For x[32, 64].
#pragma once

#include "jit/program/program.h"

namespace og {

/// It leaves the nests that have fixed loops, which are flattened as they are lowered.
Program flatten(Program program);

Nest flatten_nest(Nest nest);

/// The load for a kElement. Any other node stays as it is.
Value flatten_element(const Value& node);

}  // namespace og
