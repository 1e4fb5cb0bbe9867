#include "jit/value/logic.h"

#include <algorithm>
#include <numeric>

#include "jit/value/interval.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// b - a, unless wrapping could give it the wrong sign.
std::optional<Value> exact_difference(const Value& a, const Value& b) {
  if ((b->bounds - a->bounds - Interval{1, 1}).is_unbounded()) return std::nullopt;
  return b - a;
}

/// The same sign from smaller coefficients, so that the tests of a vector's lanes become one:
/// `4 * i - 3` and `4 * i - 1` are both `i - 1`.
Value in_lowest_terms(const Value& slack) {
  std::int64_t factor = 0;
  for (const std::int64_t coefficient : slack->coefficients) {
    if (coefficient == Interval{}.low) return slack;
    factor = std::gcd(factor, coefficient);
  }
  return factor > 1 ? floor_divide(slack, int_value(factor)) : slack;
}

Value order_ints(Prim prim, const Value& a, const Value& b) {
  const auto difference = exact_difference(a, b);
  if (!difference) return as_written(prim, {a, b});
  const Value slack = *difference - int_value(prim == Prim::kLess ? 1 : 0);
  if (is_never_negative(slack)) return constant(true);
  if (is_never_negative(int_value(-1) - slack)) return constant(false);
  return as_written(Prim::kLessEqual, {int_value(0), in_lowest_terms(slack)});
}

bool is_slack(const Value& condition) {
  return condition.is(Prim::kLessEqual) && int_constant(condition[0]) == 0;
}

bool one_implies(const Value& known, const Value& claim) {
  if (known == claim) return true;
  if (!is_slack(known) || !is_slack(claim)) return false;
  const auto margin = exact_difference(known[1], claim[1]);
  return margin && is_never_negative(*margin);
}

}  // namespace

Value compare(Prim prim, const Value& a, const Value& b) {
  const bool on_ints = a->type == Type::kInt;
  if (prim == Prim::kLessAtKink) return as_written(prim, {a, b});
  if (prim == Prim::kLess || prim == Prim::kLessEqual) {
    return on_ints ? order_ints(prim, a, b) : as_written(prim, {a, b});
  }
  if (on_ints) {
    const Interval gap = (a - b)->bounds;
    if (a == b || gap.low > 0 || gap.high < 0) return constant((a == b) == (prim == Prim::kEqual));
  }
  return as_written(prim, {std::min(a, b), std::max(a, b)});
}

Value within(const Value& index, const Value& size) {
  if (size->bounds.high <= 0) return constant(false);
  return compare(Prim::kLessEqual, int_value(0), index) & less(index, size);
}

Values sides_of(const Value& condition) {
  if (!is_slack(condition) || condition[1]->bounds.is_unbounded()) return condition->operands;
  const Linear slack(condition[1]);
  Linear taken;
  for (const auto& [term, coefficient] : slack.terms) {
    if (coefficient < 0) taken.add(term, coefficient);
  }
  Value low = -taken.value();
  Value high = condition[1] + low;
  const Value offset = int_value(slack.offset);
  if (!high->bounds.fits_32_bits() && (low - offset)->bounds.fits_32_bits()) {
    low = low - offset;
    high = high - offset;
  }
  return (high->bounds - low->bounds).is_unbounded() ? condition->operands : Values{low, high};
}

Value operator!(const Value& a) {
  if (a.is(Prim::kNot)) return a[0];
  if (a.is(Prim::kEqual)) return compare(Prim::kNotEqual, a[0], a[1]);
  if (a.is(Prim::kNotEqual)) return equal(a[0], a[1]);
  // NaN keeps this from holding for reals.
  if (a.is(Prim::kLess) && a[0]->type == Type::kInt) return compare(Prim::kLessEqual, a[1], a[0]);
  if (a.is(Prim::kLessEqual) && a[0]->type == Type::kInt) return less(a[1], a[0]);
  return as_written(Prim::kNot, {a});
}

Value all_of(const Values& conditions) {
  Values parts;
  for (const Value& condition : conditions) {
    if (is_false(condition)) return condition;
    for (const Value& part : conjuncts(condition)) parts.push_back(part);
  }
  std::sort(parts.begin(), parts.end());
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  const auto is_part = [&](const Value& part) {
    return std::binary_search(parts.begin(), parts.end(), part);
  };
  for (const Value& part : parts) {
    const Values denied = part.is(Prim::kNot) ? conjuncts(part[0]) : Values{};
    if (!denied.empty() && std::all_of(denied.begin(), denied.end(), is_part))
      return constant(false);
  }
  if (parts.empty()) return constant(true);
  return parts.size() == 1 ? parts[0] : as_written(Prim::kAnd, std::move(parts));
}

Value operator|(const Value& a, const Value& b) {
  if (is_true(a) || is_false(b) || a == b) return a;
  if (is_true(b) || is_false(a)) return b;
  return as_written(Prim::kOr, {std::min(a, b), std::max(a, b)});
}

Value either(const Value& a, const Value& b) {
  Values common;
  Values of_a;
  Values of_b = conjuncts(b);
  for (const Value& part : conjuncts(a))
    (std::erase(of_b, part) > 0 ? common : of_a).push_back(part);
  const bool cover_all = of_a.empty() || of_b.empty() || all_of(of_a) == !all_of(of_b);
  return cover_all ? all_of(common) : a | b;
}

Values conjuncts(const Value& condition) {
  if (is_true(condition)) return {};
  return condition.is(Prim::kAnd) ? condition->operands : Values{condition};
}

bool implies(const Value& known, const Value& claim) {
  if (is_false(known)) return true;
  const Values facts = conjuncts(known);
  const Values claims = conjuncts(claim);
  return std::all_of(claims.begin(), claims.end(), [&](const Value& part) {
    return std::any_of(facts.begin(), facts.end(),
                       [&](const Value& fact) { return one_implies(fact, part); });
  });
}

namespace {

/// Arithmetic on `value` where `condition` holds, without the selects that test it again. A guarded
/// derivative has one at each step of the chain rule.
Value given(const Value& condition, const Value& value, int depth) {
  if (value.is(Prim::kSelect) && value[0] == condition) return value[1];
  const bool is_arithmetic = value.is(Prim::kMul) || value.is(Prim::kDiv) || value.is(Prim::kNeg) ||
                             value.is(Prim::kAdd) || value.is(Prim::kSub);
  if (depth == 0 || value->type != Type::kReal || !is_arithmetic) return value;
  Values operands;
  for (const Value& operand : value->operands)
    operands.push_back(given(condition, operand, depth - 1));
  return rebuild(value, std::move(operands));
}

}  // namespace

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  if (is_true(condition) || if_true == if_false) return if_true;
  if (is_false(condition)) return if_false;
  if (condition.is(Prim::kNot)) return select(condition[0], if_false, if_true);
  if (if_true->type == Type::kBool) return (condition & if_true) | ((!condition) & if_false);
  if (if_true.is(Prim::kSelect) && if_true[2] == if_false) {
    return select(condition & if_true[0], if_true[1], if_false);
  }
  // This is `x[i] ?? 0`.
  if (if_true.is(Kind::kLoad) && is_zero(if_false) && implies(if_true[0], condition)) {
    return if_true;
  }
  constexpr int kDeepestSlope = 3;
  return as_written(Prim::kSelect, {condition, given(condition, if_true, kDeepestSlope), if_false});
}

}  // namespace og
