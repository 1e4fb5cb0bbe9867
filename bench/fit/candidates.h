// Which placements of a kernel are timed. A fit needs those that nearly win, to order them; those
// that other numbers would choose, to see where it is heading; and some bad ones, to keep them
// dear.
#pragma once

#include "jit/schedule/schedule.h"

namespace og::fit {

/// Up to `count`, all legal, and the same each time. The scheduler's choice is first. Then the
/// kinds take turns, so that a list which is cut short still has some of each.
std::vector<Placement> candidates_for(const ScheduledKernel& scheduled, std::size_t count);

}  // namespace og::fit
