#include "jit/ordered/affine.h"

#include <algorithm>
#include <optional>

#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {

std::optional<Value> AffineParts::linear_part(const Value& value) {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  const std::optional<Value> part = reads_any(value, state_) ? derive(value) : zero_of(value->type);
  return known_.emplace(value, part).first->second;
}

std::optional<Value> AffineParts::of_product(const Value& a, const Value& b) {
  const bool first = reads_any(a, state_);
  if (first && reads_any(b, state_)) return {};
  std::optional<Value> part = linear_part(first ? a : b);
  if (!part || is_zero(*part)) return part;
  return *part * (first ? b : a);
}

std::optional<Value> AffineParts::derive(const Value& value) {
  const auto is_free = [&](const Value& operand) { return !reads_any(operand, state_); };
  if (value->type != Type::kReal) return {};
  if (value.is(Kind::kElement))
    return std::ranges::all_of(value->operands, is_free) ? std::optional(change_of_(value))
                                                         : std::nullopt;
  if (value.is(Prim::kMul)) return of_product(value[0], value[1]);
  if (value.is(Kind::kFma)) {
    const auto product = of_product(value[0], value[1]);
    const auto addend = linear_part(value[2]);
    if (!product || !addend) return {};
    return is_zero(*product) || is_zero(*addend) ? *product + *addend
           : is_free(value[0]) ? multiply_add(value[0], linear_part(value[1]).value(), *addend)
                               : multiply_add(linear_part(value[0]).value(), value[1], *addend);
  }
  if (value.is(Kind::kAfter)) return is_free(value[1]) ? linear_part(value[0]) : std::nullopt;
  // In the rest, one operand may be a condition, a loop or a divisor, and the others pass through.
  const bool passes_all = value.is(Prim::kAdd) || value.is(Prim::kSub) || value.is(Prim::kNeg);
  if (!passes_all && !value.is(Prim::kSelect) && !is_sum(value) && !value.is(Prim::kDiv)) return {};
  Values operands = value->operands;
  for (std::size_t at = 0; at < operands.size(); ++at) {
    const bool is_fixed = !passes_all && at == (value.is(Prim::kDiv) ? 1 : 0);
    const auto part = !is_fixed            ? linear_part(value[at])
                      : is_free(value[at]) ? std::optional(value[at])
                                           : std::nullopt;
    if (!part) return {};
    operands[at] = *part;
  }
  return rebuild(value, std::move(operands));
}

}  // namespace og
