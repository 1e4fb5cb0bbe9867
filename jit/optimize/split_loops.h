// Splitting a loop whose variable is divided: `c // 16` becomes the outer of two loops and `c % 16`
// the inner. What depended on the group then no longer depends on the channel.
#pragma once

#include "jit/optimize/program.h"

namespace og {

struct LoopDigits {
  Value high;
  Value low;
  Value whole;  // The old variable, from the two.
};

/// How to split `variable`, if anything in `values` divides it by a factor of its extent. The new
/// variables differ from those in `taken`.
std::optional<LoopDigits> split_by_divisor(const Value& variable, const Values& values,
                                           Values taken);

Program split_loops(Program program);

}  // namespace og
