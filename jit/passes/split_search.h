// Keeping a position beside the best value takes ten instructions a term, and the value alone takes
// one. So a long `argmin` or `argmax` first finds the run of terms that holds the best, and then
// searches only that run again.
#pragma once

#include "jit/program/program.h"

namespace og {

Program split_searches(Program program);

}  // namespace og
