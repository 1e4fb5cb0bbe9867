// What the sweeps around a statement show about its indices. Their lengths may come from data, so
// range analysis alone would not see that `h[t + 1]` lies inside a trajectory.
#pragma once

#include <span>

#include "jit/value/value.h"

namespace og {

struct OpenSweep {
  Value step;
  Value length;  // The end less the beginning.
  Value count;   // The same while it runs, but never negative.
};

/// `count` if the condition holds, which may say only that it is not zero.
Value count_if(const Value& condition, const Value& count);

/// A trajectory's length is a sweep's count. Its index is put in the same terms, so that the first
/// and last slices are recognised.
Values in_counts(Values indices, const Values& shape, std::span<const OpenSweep> sweeps);

/// Whether the index is within the size, since each step is below its sweep's count.
bool stays_within(const Value& index, const Value& size, std::span<const OpenSweep> sweeps);

}  // namespace og
