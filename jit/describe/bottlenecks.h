// What keeps a kernel from running at the speed of memory.
#pragma once

#include <string>
#include <vector>

#include "jit/describe/traffic.h"
#include "jit/ir/op.h"

namespace og {

/// A line for each. A kernel that takes little longer than its launch has none.
std::vector<std::string> describe_bottlenecks(const Op& op, const ScheduledKernel& scheduled,
                                              const std::vector<TensorUse>& uses,
                                              const Target& target);

}  // namespace og
