// Cutting a loop into equal pieces where the formula changes from one to the next, as it does
// between the halves of a rotary embedding. Each piece gets a store of its own in one shorter loop,
// so the tests go, and the pieces share what they read.
//
//   y[d] = -x[d + 32] if d < 32 else x[d - 32] for d < 64   =>   y[d] = -x[d + 32]
//                                                                y[d + 32] = x[d] for d < 32
#pragma once

#include "jit/program/program.h"

namespace og {

Program split_pieces(Program program);

}  // namespace og
