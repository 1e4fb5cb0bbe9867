// Range analysis: the bounds of an int operation, from the bounds of its operands.
#pragma once

#include "jit/value/value.h"

namespace og {

Interval hull(Interval a, Interval b);
/// These are unbounded if the result may wrap.
Interval operator+(Interval a, Interval b);
Interval operator-(Interval a, Interval b);
Interval operator*(Interval a, Interval b);

/// The bounds of `prim` of `operands`, which gives an int.
Interval bounds_of(Prim prim, const Values& operands);

/// The values that a tensor of this format can hold.
Interval bounds_of(DType dtype);

}  // namespace og
