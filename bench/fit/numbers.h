// Which of the Machine's numbers are fitted. The others are facts of the hardware, or policy.
// Times show only ratios, so `instructions_per_cycle` stays as it is and sets the scale.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "jit/cost/machine.h"

namespace og::fit {

struct Number {
  std::string_view name;
  double Machine::*member;
};

/// In the order of the Machine's fields. One that is zero for this target plays no part there, and
/// is left out. So are those that a kernel's time alone does not show, such as a launch's.
std::vector<Number> fitted_numbers(const Target& target);

/// The target's Machine, with a value for each of its fitted numbers.
Machine machine_with(const Target& target, std::span<const double> values);

}  // namespace og::fit
