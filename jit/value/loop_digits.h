// A loop variable as two digits, so that `c // 16` is the high one and `c % 16` the low.
#pragma once

#include "jit/value/value.h"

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

}  // namespace og
