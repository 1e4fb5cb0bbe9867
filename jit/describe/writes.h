// The `write` lines of `explain`: whether a tensor is stored once, added to plainly or by atomics,
// or reduced through partial results, and why.
//
//   write y: atomic adds, since the index depends on bin, so several i may reach one element (line
//   3)
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"
#include "jit/schedule/schedule.h"

namespace og {

/// A line for each tensor, or for each way in which one is written.
std::vector<std::string> describe_writes(const Op& op, const ScheduledKernel& scheduled);

}  // namespace og
