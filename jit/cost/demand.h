// What a kernel asks of the machine under one placement, in counts that cost.h turns into time.
//
// Each part of the profile is multiplied by how often the placement repeats it. In
// `y[r, d] = x[r, d] * exp(s[r])`, a thread that holds 2 copies of `r` and 4 of `d` does 8
// products, but only 2 `exp`, since that does not depend on `d`.
#pragma once

#include "jit/cost/machine.h"
#include "jit/cost/profile.h"
#include "jit/kernel/placement.h"

namespace og {

struct Demand {
  double blocks = 1;
  double code = 0;  // Instructions in the kernel's text.

  // Of one thread, or its warp.
  double instructions = 0;
  double lines = 0;    // Wavefronts: passes through L1, for its accesses and shuffles.
  double waiting = 0;  // Cycles of latency.
  double registers = 0;

  // Of one block.
  double sector_cycles = 0;      // Spent on moving sectors between L1 and the next level.
  double tile_bytes = 0;         // What it reads, once each.
  double refetched_sectors = 0;  // What it reads again, if its tile does not stay in the cache.
  double shared_bytes = 0;

  // Of the whole kernel.
  double wasted_bytes = 0;  // What it moves to or from DRAM more than once.

  // Of the results that a later kernel finishes.
  double partial_bytes = 0;
  double finishing_cycles = 0;
};

/// A kernel and all that its placements are priced against.
struct Workload {
  const Kernel& kernel;
  Profile profile;
  Target target;
  Machine machine;
  bool aligned;  // The inputs and outputs start on 16 bytes.
};

Demand demand_of(const Workload& workload, const Placement& placement);

}  // namespace og
