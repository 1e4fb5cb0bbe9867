// What a placement asks of the machine: a profile's parts, each times how often it is repeated.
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
  double lines = 0;
  double waiting = 0;  // Cycles of latency.
  double registers = 0;

  // Of one block.
  double sector_cycles = 0;
  double tile_bytes = 0;         // What it reads, once each.
  double refetched_sectors = 0;  // What it reads again, if that does not stay in the cache.
  double shared_bytes = 0;

  // Of the whole kernel.
  double wasted_bytes = 0;  // What it moves to or from memory more than once.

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
  bool aligned;
};

Demand demand_of(const Workload& workload, const Placement& placement);

}  // namespace og
