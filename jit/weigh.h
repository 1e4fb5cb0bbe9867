// Choosing among the alternatives of program/alternatives.h, by the price of the whole schedule.
//
// Each that a pass has offered is tried once, on top of those that have won so far. That stops as
// soon as the schedule is near the time that its inputs and outputs take to move, so an op that is
// fast anyway is compiled once.
#pragma once

#include <functional>

#include "jit/emit/variant.h"
#include "jit/program/alternatives.h"
#include "jit/program/sizes.h"
#include "jit/schedule/schedule.h"
#include "jit/team/policy.h"

namespace og {

struct Attempt {
  Variant variant;
  double cycles = 0;
};

struct Weighed {
  Attempt attempt;
  Alternatives::Set taken;
};

/// What is worth trying for one call.
struct Prospects {
  double good_enough;  // A schedule that is priced at no more cycles is taken as it is.
  Alternatives::Set open = Alternatives::Set().set();
};

Weighed weigh_alternatives(const std::function<Attempt(Alternatives&)>& compile,
                           const Prospects& prospects);

/// Of its clears and kernels. Infinite if it has ordered loops, which the cost model does not
/// price.
double cycles_of(const Schedule& schedule, const TeamPolicy& teams);

/// It takes the typical sizes, so that a variant is the same whichever call has it compiled.
Prospects prospects_of(const Sizes& sizes, const Target& target);

/// None, or for tests some at random.
Alternatives drawn_alternatives(std::optional<std::uint64_t> seed, const Target& target);

}  // namespace og
