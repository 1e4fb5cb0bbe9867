// From a formula to the nests that fill a tensor in: one store that covers it, and whatever is
// scattered on top of that, in a buffer whose format and layout suit adding.
#pragma once

#include "jit/specialise/define.h"

namespace og {

/// Appends the nests to the program.
void write_out(Program& program, const BufferRef& buffer, const Formula& formula);

}  // namespace og
