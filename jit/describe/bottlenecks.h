// The `slow:` lines of `explain`: what keeps a kernel from the bandwidth of memory. That is a
// serial loop that data bounds, low occupancy, contention among atomics, or being compute-bound.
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
