// Most cotangents get a term or two, none of them in a loop, and read better as a plain value.
//
//   acc d_t; d_t += a; d_t += b   =>   let d_t = a + b
#pragma once

#include "jit/ir/op.h"

namespace og {

/// Turns a real or bool scalar accumulator into a let of the sum of its terms, if they are few, and
/// each is written by a statement of the declaring block that does nothing else.
Block fold_accumulators(Block body);

}  // namespace og
