#include "jit/specialise/fixed_span.h"

#include <algorithm>

#include "jit/program/table_list.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

/// How many times the trips of the loop itself a span may have. A triangle's has twice as many.
constexpr double kMostGrowth = 3;
constexpr std::size_t kMostLimits = 16;

/// `bound`, and values that it never exceeds or, without `upper`, never falls below.
Values limits_of(const Value& bound, bool upper) {
  Values limits{bound};
  for (std::size_t next = 0; next < limits.size() && limits.size() < kMostLimits; ++next) {
    const Linear linear(limits[next]);
    for (const auto& [term, coefficient] : linear.terms) {
      const bool rises = upper == (coefficient > 0);
      Values sides = term.is(rises ? Prim::kMin : Prim::kMax) ? term->operands : Values{};
      if (term.is(Kind::kIndex)) sides = {rises ? extent_of(term) - int_value(1) : int_value(0)};
      for (const Value& side : sides) {
        const Value limit = Linear(linear).add(term, -coefficient).add(side, coefficient).value();
        if (limit->bounds.fits_32_bits() && !contains(limits, limit)) limits.push_back(limit);
      }
    }
  }
  return limits;
}

double length_in_the_middle(const Value& length) {
  Substitution::Bindings middle;
  for (const Value& loop : length.variables())
    middle.emplace_back(loop, floor_divide(extent_of(loop), int_value(2)));
  return typical(Substitution(middle)(length));
}

}  // namespace

std::optional<FixedSpan> fixed_span(const Value& begin, const Value& end) {
  const Value length = end - begin;
  const auto is_plain = [](const Value& bound) {
    return !bound.depends_on_data() && bound->bounds.fits_32_bits() &&
           std::ranges::none_of(bound.variables(), is_dynamic);
  };
  if (length.is_static() || !is_plain(begin) || !is_plain(end)) return {};
  std::optional<FixedSpan> best;
  const Values lows = limits_of(begin, false);
  for (const Value& high : limits_of(end, true)) {
    for (const Value& low : lows) {
      const Value span = high - low;
      if (span.is_static() && span->bounds.low >= 1 &&
          (!best || typical(span) < typical(best->length)))
        best = {low, span};
    }
  }
  return best && typical(best->length) <= kMostGrowth * length_in_the_middle(length) ? best
                                                                                     : std::nullopt;
}

std::optional<FixedSpan> span_for_pairs(const Value& begin, const Value& end, const Values& around,
                                        std::span<const Offsets> declared) {
  const auto outer = std::ranges::find_if(around, is_dynamic);
  if (outer == around.end() || begin->bounds.low < 0 || !(end - begin).depends_on_data()) return {};
  const Value length = unguarded(extent_of(*outer));
  const Value furthest =
      Linear(end).coefficient_of(*outer) == 1 ? end - *outer + length - int_value(1) : end;
  for (const Offsets& offsets : declared) {
    const auto reads_them = [&](const Value& bound) {
      return buffers_in({bound}).contains(offsets.tensor);
    };
    if (reads_them(length) && reads_them(furthest) && offsets.limit->bounds.low >= 1 &&
        is_never_negative(offsets.limit - furthest))
      return FixedSpan{int_value(0), offsets.limit};
  }
  return {};
}

}  // namespace og
