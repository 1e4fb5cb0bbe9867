#include "jit/specialise/open_sweeps.h"

#include <algorithm>
#include <ranges>

#include "jit/value/interval.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

bool stays_positive(const Value& value, std::span<const OpenSweep> sweeps) {
  const auto holds_with = [&](Value OpenSweep::*steps) {
    Value least = value;
    for (const OpenSweep& sweep : sweeps | std::views::reverse) {
      const std::int64_t slope = Linear(least).coefficient_of(sweep.step);
      const Value worst = slope < 0 ? sweep.*steps - int_value(1) : int_value(0);
      least = least + int_value(slope) * (worst - sweep.step);
    }
    return is_never_negative(least);
  };
  return !sweeps.empty() && (holds_with(&OpenSweep::count) || holds_with(&OpenSweep::length));
}

}  // namespace

Value count_if(const Value& condition, const Value& count) {
  const auto is_implied_by = [&](const Value& length) {
    return condition == less(int_value(0), length) && count == maximum(length, int_value(0));
  };
  const bool is_redundant =
      is_implied_by(count) ||
      (count.is(Prim::kMax) && std::ranges::any_of(count->operands, is_implied_by));
  return is_redundant ? count : only_if(condition, count);
}

Values in_counts(Values indices, const Values& shape, std::span<const OpenSweep> sweeps) {
  for (const auto& [step, length, count] : sweeps) {
    const std::vector<Linear::Term> terms = Linear(length).terms;
    if (shape.empty() || terms.empty() || !int_constant(shape[0] - count)) continue;
    const std::int64_t times =
        Linear(indices[0]).coefficient_of(terms[0].value) / terms[0].coefficient;
    indices[0] = indices[0] + (count - length) * int_value(times);
  }
  return indices;
}

bool stays_within(const Value& index, const Value& size, std::span<const OpenSweep> sweeps) {
  return stays_positive(index, sweeps) && stays_positive(size - int_value(1) - index, sweeps);
}

}  // namespace og
