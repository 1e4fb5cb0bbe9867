// A schedule in words, for a user who wants to know why an op is slow. It reports decisions, and
// nothing decides by it.
#pragma once

#include <string>
#include <vector>

#include "jit/describe/operations.h"
#include "jit/describe/traffic.h"
#include "jit/ir/op.h"

namespace og {

/// `names` has one for each kernel.
std::string describe(const Op& op, const Schedule& schedule, const Operations& operations,
                     const std::vector<std::string>& names, const Target& target);

/// How a report opens: the traffic against the least possible, and the scratch.
std::string summarise(std::string_view op_name, std::size_t kernels,
                      const std::vector<TensorUse>& uses);

}  // namespace og
