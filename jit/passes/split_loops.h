// Splitting a loop whose variable is divided: `c // 16` becomes the outer of two loops and `c % 16`
// the inner. What depended on the group then no longer depends on the channel.
#pragma once

#include "jit/program/program.h"

namespace og {

Program split_loops(Program program);

}  // namespace og
