// The range of a real, as far as sizes, clamps and correctly rounded arithmetic show it.
#pragma once

#include "jit/optimize/value.h"

namespace og {

struct RealRange {
  /// It lies between these, unless it is NaN.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  /// It is finite, and the host can work out its very bits from the sizes.
  bool is_static = false;

  [[nodiscard]] bool is_within(std::int64_t limit) const {
    return -static_cast<double>(limit) <= low && high <= static_cast<double>(limit);
  }
};

RealRange range_of(const Value& real, DType arithmetic);

/// Whether it can be shown to be zero, positive or NaN.
bool is_never_below_zero(const Value& real);

}  // namespace og
