#include "jit/specialise/extreme.h"

#include <algorithm>

#include "jit/value/key.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Turns the order round for `min=`, and is its own inverse. It keeps the 0 of no term positive.
Value oriented(const Value& term, Update update) {
  if (update == Update::kMax) return term;
  return (term->type == Type::kReal ? constant(0.0) : int_value(-1)) - term;
}

}  // namespace

Value Extreme::key(const Value& term, DType arithmetic) const {
  return key_of(oriented(term, update), key_type(type, arithmetic));
}

Value Extreme::is_worst(const Value& term) const {
  const std::int64_t worst = update == Update::kMax ? Interval{}.low : Interval{}.high;
  const bool may_be = type == Type::kInt && term->bounds.low <= worst && worst <= term->bounds.high;
  return may_be ? equal(term, int_value(worst)) : constant(false);
}

Value Extreme::result(const Value& key, const Value& has_worst) const {
  const Value term = oriented(term_of(key, type), update);
  return type == Type::kReal ? term : only_if(is_set(key) | has_worst, term);
}

void narrow_keys(Accumulator& keys) {
  const auto fits = [](const Contribution& part) {
    if (!part.value.is(Kind::kKeyOf) || part.value[0]->type != Type::kInt) return false;
    const Interval bounds = part.value[0]->bounds;
    return -kNarrowIntLimit <= bounds.low && bounds.high <= kNarrowIntLimit;
  };
  if (keys.formula || !keys.parts.empty() || keys.contributions.empty() ||
      !std::ranges::all_of(keys.contributions, fits))
    return;
  keys.type = Type::kKey32;
  for (Contribution& part : keys.contributions) part.value = key_of(part.value[0], keys.type);
}

}  // namespace og
