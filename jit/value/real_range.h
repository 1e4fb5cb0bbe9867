// The range of a real, as far as sizes, clamps and monotonic functions show it.
#pragma once

#include "jit/value/value.h"

namespace og {

struct RealRange {
  /// It lies between these, unless it is NaN.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  /// It is finite, and the sizes decide it.
  bool is_static = false;
  /// The host and a GPU work out the same bits, as they may not for `log`.
  bool is_reproducible = true;

  [[nodiscard]] bool is_within(std::int64_t limit) const {
    return -static_cast<double>(limit) <= low && high <= static_cast<double>(limit);
  }
};

RealRange range_of(const Value& real, DType arithmetic);

/// Whether it can be shown to be zero, positive or NaN.
bool is_never_below_zero(const Value& real);

}  // namespace og
