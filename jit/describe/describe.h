// A schedule in words, for a user who wants to know why an op is slow. It reports decisions, and
// nothing decides by it.
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"
#include "jit/schedule/schedule.h"

namespace og {

/// `names` has one for each kernel.
std::string describe(const Op& op, const Schedule& schedule, const std::vector<std::string>& names,
                     const Target& target);

}  // namespace og
