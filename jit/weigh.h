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

/// `least_cycles` is what no schedule can beat.
Weighed weigh_alternatives(const std::function<Attempt(Alternatives&)>& compile,
                           double least_cycles);

/// Of its clears and kernels. Infinite if it has ordered loops, which the cost model does not
/// price.
double cycles_of(const Schedule& schedule, const TeamPolicy& teams);

/// To read each input and write each output once. It takes the typical sizes and not the call's, so
/// that a variant is the same whichever call has it compiled.
double cycles_to_move(const Sizes& sizes, const Target& target);

/// Alternatives add kernels, so a call that moves its data in far less than a launch has nothing to
/// gain.
bool is_worth_weighing(double least_cycles, const Target& target);

/// None, or for tests some at random.
Alternatives drawn_alternatives(std::optional<std::uint64_t> seed);

}  // namespace og
