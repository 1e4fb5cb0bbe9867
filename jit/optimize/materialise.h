// Moving a fold to scratch, and so to an earlier kernel, where leaving it inline would repeat it
// for many elements, or would leave a long loop to a few blocks.
#pragma once

#include "jit/optimize/program.h"

namespace og {

/// `team_span` is how many points of one loop the threads that fold together can hold at once.
Program materialise(Program program, double team_span);

}  // namespace og
