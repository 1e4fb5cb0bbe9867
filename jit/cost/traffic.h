// The part of a demand that loads and stores make: on the caches, on memory, and in waiting.
#pragma once

#include "jit/cost/launch_shape.h"

namespace og {

void add_traffic(const Workload& workload, const Placement& placement, Tiling& tiling,
                 Demand& demand);

}  // namespace og
