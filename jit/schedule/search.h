// Choosing a kernel's placement, by coordinate descent on the cost model.
//
// For each of a few loop orders and starting points (candidates.h), the search tries every
// neighbouring split of one axis, keeps the cheapest, and goes on to the next axis. It ends when a
// sweep over all axes and block sizes gains nothing. Nothing is timed, so a kernel always gets the
// same placement.
#pragma once

#include <random>

#include "jit/cost/cost.h"
#include "jit/schedule/candidates.h"

namespace og {

struct Choice {
  Placement placement;
  Cost cost;
};

/// What the placements with this order of axes are priced against. It refers to `kernel`.
Workload workload_of(const Kernel& kernel, const Setting& setting,
                     const std::vector<std::size_t>& order);

/// At an infinite cost if it is not legal.
Choice priced(const Kernel& kernel, const Setting& setting, Placement placement);

/// Where the descent ends from each starting point.
std::vector<Choice> local_minima(const Kernel& kernel, const Setting& setting);

Choice cheapest_placement(const Kernel& kernel, const Setting& setting);

/// A few that the cost model prices a little higher, from the cheapest. They are worth timing.
std::vector<Choice> runners_up(const Kernel& kernel, const Setting& setting);

/// Any legal placement of modest size, for tests: every one must give the right answer.
Choice random_placement(const Kernel& kernel, const Setting& setting, std::mt19937_64& random);

}  // namespace og
