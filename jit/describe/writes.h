// How each write of a kernel is done, and why.
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"
#include "jit/schedule/schedule.h"

namespace og {

/// A line for each tensor, or for each way in which one is written.
std::vector<std::string> describe_writes(const Op& op, const ScheduledKernel& scheduled);

}  // namespace og
