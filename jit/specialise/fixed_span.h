// A loop whose bounds follow other loops, as a window's or a triangle's do, runs over a span of a
// fixed length instead, under a guard. It is then an axis like any other: threads and lanes can
// share it, and its gradient can be gathered.
//
//   for max(i - 3, 0) <= j <= i { ... }   =>   for k < 4 { let j = i - 3 + k; if j >= 0 { ... } }
#pragma once

#include <optional>
#include <span>

#include "jit/program/offsets.h"

namespace og {

struct FixedSpan {
  Value begin;
  Value length;  // Static, and at least 1.
};

/// The shortest that covers the ints from `begin` up to `end`. Nothing if data decides those, or if
/// most of its trips would be idle.
std::optional<FixedSpan> fixed_span(const Value& begin, const Value& end);

/// For a loop within a segment that stands in another over that segment, among the loops `around`
/// it, as in attention over packed documents. The span is the whole axis. That is far more work,
/// unless tiles skip what is masked.
std::optional<FixedSpan> span_for_pairs(const Value& begin, const Value& end, const Values& around,
                                        std::span<const Offsets> declared);

}  // namespace og
