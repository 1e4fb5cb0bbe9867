// Choosing a placement. The search starts from a few that are always legal (outer loops across
// threads, the rest serial) and changes one axis at a time for as long as the cost model gains.
#pragma once

#include <random>

#include "jit/cost/cost.h"
#include "jit/schedule/candidates.h"

namespace og {

struct Choice {
  Placement placement;
  Cost cost;
};

Choice cheapest_placement(const Kernel& kernel, const Setting& setting);

/// Any legal placement of modest size, for tests: every one must give the right answer.
Choice random_placement(const Kernel& kernel, const Setting& setting, std::mt19937_64& random);

}  // namespace og
