// The memory side of a demand. For each stream under a placement, it counts
//
//   at a warp    load and store instructions, and the lines and sectors of each (coalescing)
//   at a block   the sectors of its tile, which come from L2 once if the tile stays in L1
//   at DRAM      bytes that move twice: bursts that are only partly used, and a table that is
//                accessed at random and does not fit the last-level cache
//
// and the registers and the latency of the loads that a thread has in flight.
#pragma once

#include "jit/cost/launch_shape.h"

namespace og {

void add_traffic(const Workload& workload, const Placement& placement, LaunchShape& shape,
                 Demand& demand);

}  // namespace og
