#include "jit/optimize/split_loops.h"

#include "jit/optimize/fold.h"
#include "jit/optimize/linear.h"
#include "jit/optimize/simplify.h"

namespace og {
namespace {

Value split_fold(const Value& node) {
  if (!node.is(Kind::kFold)) return node;
  const auto digits = split_by_divisor(node[0], node->operands, node.variables());
  if (!digits) return node;
  const Partial term =
      partial_of(node->combine, node->operands).map(Substitution({{node[0], digits->whole}}));
  return fold(node->combine, digits->high, fold(node->combine, digits->low, term)).result();
}

Nest split_own_loops(Nest nest) {
  for (const Value& loop : nest.loops()) {
    Values taken = nest.loops();
    std::erase(taken, loop);
    if (const auto digits = split_by_divisor(loop, nest.roots(), taken)) {
      return split_own_loops(replace_loops(std::move(nest), {loop}, {digits->high, digits->low},
                                           Substitution({{loop, digits->whole}})));
    }
  }
  return nest;
}

}  // namespace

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

Program split_loops(Program program) {
  const auto split_folds = rewriter(split_fold);
  for (Nest& nest : program.nests) nest = map_values(split_own_loops(std::move(nest)), split_folds);
  return program;
}

}  // namespace og
