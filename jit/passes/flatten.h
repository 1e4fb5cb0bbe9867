// From indices to addresses. Each read gets a mask, made of the bounds that range analysis cannot
// clear. Variables may not leave their ranges after this.
#pragma once

#include "jit/program/program.h"

namespace og {

Program flatten(Program program);

}  // namespace og
