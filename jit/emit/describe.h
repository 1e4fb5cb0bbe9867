// A schedule in words: each kernel's placement, how each write is done, and the bytes it moves.
#pragma once

#include <string>

#include "jit/schedule/schedule.h"

namespace og {

std::string describe(const std::string& name, const ScheduledKernel& scheduled,
                     const Target& target);

}  // namespace og
