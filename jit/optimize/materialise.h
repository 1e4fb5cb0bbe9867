// Moving a fold to scratch, and so to an earlier kernel, where leaving it inline would repeat it
// for many elements, or would leave a long loop to a few blocks.
#pragma once

#include "jit/optimize/program.h"

namespace og {

Program materialise(Program program);

}  // namespace og
