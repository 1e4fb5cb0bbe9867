// What the cost model makes of a recurrence that has no sweep, and so is a few nests in turn.
#pragma once

#include "jit/team/policy.h"

namespace og {

/// Infinite if it has a sweep, since the model knows nothing of steps that wait for each other.
double cycles_of_team(const Recurrence& recurrence, const TeamPolicy& policy, bool aligned);

}  // namespace og
