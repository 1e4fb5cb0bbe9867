// A loop whose bounds follow other loops, as a window's or a triangle's do, runs over a span of a
// fixed length instead, under a guard. It is then an axis like any other: threads and lanes can
// share it, and its gradient can be gathered.
//
//   for max(i - 3, 0) <= j <= i { ... }   =>   for k < 4 { let j = i - 3 + k; if j >= 0 { ... } }
#pragma once

#include <optional>

#include "jit/value/value.h"

namespace og {

struct FixedSpan {
  Value begin;
  Value length;  // Static, and at least 1.
};

/// The shortest that covers the ints from `begin` up to `end`. Nothing if data decides those, or if
/// most of its trips would be idle.
std::optional<FixedSpan> fixed_span(const Value& begin, const Value& end);

}  // namespace og
