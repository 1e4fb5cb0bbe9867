#include "jit/value/linear.h"

#include <algorithm>
#include <numeric>

#include "jit/value/interval.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

std::int64_t wrapped(std::int64_t sum, std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(sum) +
                                   static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

std::int64_t round_down(std::int64_t a, std::int64_t positive) {
  return a / positive - static_cast<std::int64_t>(a % positive < 0);
}

/// The product of two terms, with its factors in order.
Value monomial(const Value& a, const Value& b) {
  Values factors;
  for (const Value& side : {a, b}) {
    const Values more = side.is(Prim::kMul) ? side->operands : Values{side};
    factors.insert(factors.end(), more.begin(), more.end());
  }
  // Each squaring doubles them.
  constexpr std::size_t kMostFactors = 16;
  if (factors.size() > kMostFactors) factors = {a, b};
  std::sort(factors.begin(), factors.end());
  return as_written(Prim::kMul, std::move(factors));
}

/// a = divisor * quotient + rest, where the quotient takes every term that it can.
struct Division {
  Value quotient;
  Value rest;
};

/// `a` with `y % divisor` written as `y - divisor * (y // divisor)`, if every term is then a
/// multiple of the divisor, as in `p - p % 2`.
Linear with_remainder_cancelled(const Value& a, std::int64_t divisor) {
  Linear whole(a);
  for (const auto& [term, coefficient] : whole.terms) {
    if (!term.is(Prim::kMod) || int_constant(term[1]) != divisor || coefficient % divisor == 0) {
      continue;
    }
    Linear open = Linear(whole).add(term, -coefficient).add(term[0], coefficient);
    if (!is_multiple_of(open.value() - int_value(open.offset), divisor)) continue;
    open.add(floor_divide(term[0], term[1]), wrapped(0, coefficient, -divisor));
    if (!open.value()->bounds.is_unbounded()) return open;
  }
  return whole;
}

std::optional<Division> divide_terms(const Value& a, std::int64_t divisor) {
  if (divisor <= 0 || a->bounds.is_unbounded()) return std::nullopt;
  const Linear whole = with_remainder_cancelled(a, divisor);
  Linear quotient;
  Linear rest;
  quotient.offset = round_down(whole.offset, divisor);
  rest.offset = wrapped(whole.offset, quotient.offset, -divisor);
  for (const auto& [term, coefficient] : whole.terms) {
    if (coefficient % divisor == 0) {
      quotient.add(term, coefficient / divisor);
    } else {
      rest.add(term, coefficient);
    }
  }
  Division division{quotient.value(), rest.value()};
  if (division.rest->bounds.is_unbounded()) return std::nullopt;
  const std::int64_t carry = round_down(division.rest->bounds.low, divisor);
  if (carry != round_down(division.rest->bounds.high, divisor)) return division;
  return Division{division.quotient + int_value(carry),
                  division.rest - int_value(carry) * int_value(divisor)};
}

bool is_below(const Value& value, std::int64_t limit) {
  return value->bounds.low >= 0 && value->bounds.high < limit;
}

/// A factor of the divisor that `a` divides by with a small rest: 4 for (4 * i + lane) // 16.
std::optional<std::pair<std::int64_t, Division>> common_factor(const Value& a,
                                                               std::int64_t divisor) {
  for (const Linear::Term& term : Linear(a).terms) {
    const std::int64_t factor = std::gcd(term.coefficient % divisor, divisor);
    if (factor == 1 || factor == divisor) continue;
    const auto division = divide_terms(a, factor);
    if (division && is_below(division->rest, factor)) return std::pair{factor, *division};
  }
  return std::nullopt;
}

/// Values that `term` never exceeds, or with `upper` false, never falls below.
Values limits_of(const Value& term, bool upper) {
  if (term.is(upper ? Prim::kMin : Prim::kMax)) return term->operands;
  if (!upper) return {};
  if (term.is(Prim::kMod) && term[1]->bounds.low > 0) return {term[1] - int_value(1)};
  if (!term.is(Kind::kIndex)) return {};
  // Where a guard fails, the loop does not run.
  return {unguarded(extent_of(term)) - int_value(1)};
}

bool is_never_negative(const Value& value, int steps_left) {
  if (value->bounds.low >= 0) return true;
  if (steps_left == 0 || value->bounds.is_unbounded()) return false;
  const Linear linear(value);
  if (linear.terms.size() > 4) return false;
  for (const Linear::Term& term : linear.terms) {
    const bool upper = term.coefficient < 0;
    const auto holds_at = [&](const Value& limit) {
      const Interval change =
          (limit->bounds - term.value->bounds) * Interval{term.coefficient, term.coefficient};
      if ((value->bounds + change).is_unbounded()) return false;
      const Value worst =
          Linear(linear).add(term.value, -term.coefficient).add(limit, term.coefficient).value();
      return is_never_negative(worst, steps_left - 1);
    };
    // A constant limit says nothing that the ranges did not.
    for (const Value& limit : limits_of(term.value, upper)) {
      if (!limit.is(Kind::kConstant) && holds_at(limit)) return true;
    }
    if (term.value.is(upper ? Prim::kMax : Prim::kMin) && holds_at(term.value[0]) &&
        holds_at(term.value[1])) {
      return true;
    }
  }
  return false;
}

}  // namespace

Linear& Linear::add(const Value& value, std::int64_t coefficient) {
  if (const auto number = int_constant(value)) {
    offset = wrapped(offset, *number, coefficient);
  } else if (value.is(Kind::kLinear)) {
    offset = wrapped(offset, value->offset, coefficient);
    for (std::size_t i = 0; i < value->operands.size(); ++i) {
      add(value[i], wrapped(0, value->coefficients[i], coefficient));
    }
  } else {
    auto at = std::lower_bound(terms.begin(), terms.end(), value,
                               [](const Term& term, const Value& v) { return term.value < v; });
    if (at == terms.end() || at->value != value) at = terms.insert(at, {value, 0});
    at->coefficient = wrapped(at->coefficient, coefficient, 1);
    if (at->coefficient == 0) terms.erase(at);
  }
  return *this;
}

std::int64_t Linear::coefficient_of(const Value& term) const {
  for (const Term& candidate : terms) {
    if (candidate.value == term) return candidate.coefficient;
  }
  return 0;
}

Value Linear::value() const {
  if (terms.empty()) return int_value(offset);
  if (terms.size() == 1 && offset == 0 && terms[0].coefficient == 1) return terms[0].value;
  Value::Node node{
      .kind = Kind::kLinear, .type = Type::kInt, .offset = offset, .bounds = {offset, offset}};
  for (const auto& [term, coefficient] : terms) {
    node.operands.push_back(term);
    node.coefficients.push_back(coefficient);
    node.bounds = node.bounds + term->bounds * Interval{coefficient, coefficient};
  }
  return Value(std::move(node));
}

Value multiply_ints(const Value& a, const Value& b) {
  if (const auto number = int_constant(a)) return Linear().add(b, *number).value();
  if (const auto number = int_constant(b)) return Linear().add(a, *number).value();
  const Linear left(a);
  const Linear right(b);
  // Multiplying out by a stride keeps addresses linear in the indices. Anything else would only
  // grow.
  const bool by_stride =
      (a.is_static() && left.terms.size() <= 4) || (b.is_static() && right.terms.size() <= 4);
  if (!by_stride || left.terms.size() * right.terms.size() > 32) {
    return as_written(Prim::kMul, {std::min(a, b), std::max(a, b)});
  }
  Linear product;
  product.add(b, left.offset);
  for (const Linear::Term& x : left.terms) {
    product.add(x.value, wrapped(0, x.coefficient, right.offset));
    for (const Linear::Term& y : right.terms) {
      product.add(monomial(x.value, y.value), wrapped(0, x.coefficient, y.coefficient));
    }
  }
  return product.value();
}

Value floor_divide(const Value& a, const Value& b) {
  const std::int64_t divisor = int_constant(b).value_or(0);
  if (divisor == 1) return a;
  const auto division = divide_terms(a, divisor);
  if (!division) return as_written(Prim::kFloorDiv, {a, b});
  const auto& [quotient, rest] = *division;
  if (is_below(rest, divisor)) return quotient;
  if (const auto inner = common_factor(rest, divisor)) {
    return quotient + floor_divide(inner->second.quotient, int_value(divisor / inner->first));
  }
  return quotient + as_written(Prim::kFloorDiv, {rest, b});
}

Value modulo(const Value& a, const Value& b) {
  const std::int64_t divisor = int_constant(b).value_or(0);
  const auto division = divide_terms(a, divisor);
  if (!division) return as_written(Prim::kMod, {a, b});
  const Value& rest = division->rest;
  if (is_below(rest, divisor)) return rest;
  if (const auto inner = common_factor(rest, divisor)) {
    const auto& [factor, parts] = *inner;
    return modulo(parts.quotient, int_value(divisor / factor)) * int_value(factor) + parts.rest;
  }
  return as_written(Prim::kMod, {rest, b});
}

bool is_multiple_of(const Value& value, std::int64_t divisor) {
  const Linear linear(value);
  return linear.offset % divisor == 0 &&
         std::all_of(linear.terms.begin(), linear.terms.end(),
                     [&](const Linear::Term& term) { return term.coefficient % divisor == 0; });
}

bool is_never_negative(const Value& value) { return is_never_negative(value, 3); }

}  // namespace og
