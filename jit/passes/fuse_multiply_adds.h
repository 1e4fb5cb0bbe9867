// Fused multiply-adds. The external compilers are told to make none, because they cannot know
// which arithmetic must stay exact.
//
//   y[i] = a[i] * b[i] + c[i]   =>   y[i] = fma(a[i], b[i], c[i])
//   int(a[i] * b[i] + c[i])          stays, since its last bit may choose the cell
#pragma once

#include "jit/program/program.h"

namespace og {

Program fuse_multiply_adds(Program program);

}  // namespace og
