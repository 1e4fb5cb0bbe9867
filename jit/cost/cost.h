// The cost model: an estimate of the cycles that a kernel takes under a placement. It is analytic,
// so nothing is ever timed, and it serves only to rank placements and fusions. It has three steps:
//
//   profile_of  once for a kernel: its arithmetic, accesses and folds, and the axes that each needs
//   demand_of   for a placement: the instructions, cache lines, sectors and registers of those
//   cost_of     that demand over the rates of the Machine
//
// The last is a roofline with soft corners. Its limits are instruction issue, L1, L2, DRAM
// bandwidth, and the latency that the occupancy fails to hide. Spills, the tail of the last wave of
// blocks, launches and the size of the code add to it.
#pragma once

#include <limits>
#include <span>

#include "jit/cost/demand.h"

namespace og {

struct Cost {
  /// Infinite if the placement needs more shared memory or scratch than there is.
  double cycles = std::numeric_limits<double>::infinity();
  double instructions = 0;   // Of all threads.
  double partial_bytes = 0;  // Scratch for partial results, which a later kernel combines.
};

/// Times that overlap, but not perfectly: the largest dominates and the others still count.
double overlapped(std::span<const double> limits);

/// `scratch_bytes` is what is left of the workspace for partial results.
Cost cost_of(const Workload& workload, const Placement& placement, double scratch_bytes);

}  // namespace og
