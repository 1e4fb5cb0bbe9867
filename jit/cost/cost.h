// The one cost model: the cycles that a placement would take, from its instructions, the lines and
// sectors that it moves, its atomics, its registers, and whether it has enough threads in flight to
// hide the latency of memory. Nothing is ever timed.
#pragma once

#include <limits>

#include "jit/cost/demand.h"

namespace og {

struct Cost {
  /// Infinite if the placement needs more shared memory or scratch than there is.
  double cycles = std::numeric_limits<double>::infinity();
  double instructions = 0;  // Of all threads.
  double partial_bytes = 0;
};

Cost cost_of(const Workload& workload, const Placement& placement, double scratch_bytes);

}  // namespace og
