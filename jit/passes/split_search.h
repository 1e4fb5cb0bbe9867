// Keeping a position beside the best value takes ten instructions a term, and the value alone takes
// one. So a long `argmin` or `argmax` first finds the run of terms that holds the best, and then
// searches only that run again.
//
//   argmin(x[k] for k < 4096)   =>   run = argmin(min(x[32 * r + k] for k < 32) for r < 128)
//                                    32 * run + argmin(x[32 * run + k] for k < 32)
#pragma once

#include "jit/program/program.h"

namespace og {

Program split_searches(Program program);

}  // namespace og
