// Fused multiply-adds. The external compilers are told to make none, because they cannot know
// which arithmetic must stay exact.
#pragma once

#include "jit/optimize/program.h"

namespace og {

Program contract(Program program);

}  // namespace og
