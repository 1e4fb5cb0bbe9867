// Splitting a loop whose variable is divided: `c // 16` becomes the outer of two loops and `c % 16`
// the inner. What depended on the group then no longer depends on the channel.
//
//   y[c] = x[c] * s[c // 16] for c < 64   =>   y[16 * g + c] = x[16 * g + c] * s[g] for g < 4, c <
//   16
#pragma once

#include "jit/program/program.h"

namespace og {

Program split_loops(Program program);

}  // namespace og
