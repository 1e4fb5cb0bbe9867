// How wide a GPU kernel's accesses are, and what keeps them from 16 bytes.
#pragma once

#include <string>
#include <vector>

#include "jit/describe/traffic.h"

namespace og {

/// A line for each group of tensors that fare alike. Those with little of the traffic are left out.
std::vector<std::string> describe_widths(const ScheduledKernel& scheduled,
                                         const std::vector<TensorUse>& uses, const Target& target);

}  // namespace og
