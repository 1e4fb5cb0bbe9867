#include "jit/value/loop_digits.h"

#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {

std::optional<LoopDigits> split_by_divisor(const Value& variable, const Values& values,
                                           Values taken) {
  if (is_dynamic(variable)) return std::nullopt;
  const Value& extent = extent_of(variable);
  std::int64_t factor = 1;
  visit(values, [&](const Value& node) {
    if (node->type != Type::kInt || !(node.is(Prim::kFloorDiv) || node.is(Prim::kMod))) return;
    const std::int64_t divisor = int_constant(node[1]).value_or(0);
    const std::int64_t step = Linear(node[0]).coefficient_of(variable);
    if ((step == 1 || step == -1) && divisor > factor && divisor < extent->bounds.low &&
        is_multiple_of(extent, divisor)) {
      factor = divisor;
    }
  });
  if (factor == 1) return std::nullopt;
  const Value high = first_free_variable(floor_divide(extent, int_value(factor)), taken,
                                         variable->label + "_group");
  taken.push_back(high);
  const Value low = first_free_variable(int_value(factor), taken, variable->label);
  return LoopDigits{high, low, high * int_value(factor) + low};
}

}  // namespace og
