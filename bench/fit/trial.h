// One kernel of a call under one placement, cut out of the call so that it can be timed alone.
//
// What is timed is what the cost model prices: the kernel, and those that finish its partial
// results. Only these are compiled anew. The steps before them are the usual variant's code, and
// run before each repeat, since later kernels may reuse the scratch that this one reads.
#pragma once

#include "bench/fit/scheduled_call.h"
#include "jit/runtime/device/executable.h"

namespace og::fit {

struct Trial {
  Variant variant;  // Of the timed kernels alone.
  Steps timed;
  Steps before;
};

/// It needs no device, and runs no external compiler.
Trial trial_of(const ScheduledCall& call, const std::string& kernel, const Placement& placement);

}  // namespace og::fit
