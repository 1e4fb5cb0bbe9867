// A transformation is kept simple by being wasteful: it names every operation, gives each name an
// accumulator, and recomputes whole blocks. Tidying makes the result fit to read, keeps the next
// derivative small, and leaves no read of an input whose value is not needed.
#pragma once

#include "jit/ir/op.h"

namespace og {

/// The same op in fewer statements. No value that feeds a jump changes at all; any other may differ
/// as a sum in another order does. Nothing moves into a loop or out of a guard.
Op tidy(Op op);

}  // namespace og
