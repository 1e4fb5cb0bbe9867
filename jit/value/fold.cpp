#include "jit/value/fold.h"

#include <algorithm>

#include "jit/ir/limits.h"
#include "jit/value/interval.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

/// The position of the best of no terms. All others are below it.
constexpr std::int64_t kNoPosition = kMaxSearchTerms;

bool has_position(Combine combine) {
  return combine == Combine::kArgMax || combine == Combine::kArgMin;
}

Combine without_position(Combine combine) {
  if (!has_position(combine)) return combine;
  return combine == Combine::kArgMax ? Combine::kMax : Combine::kMin;
}

Value beats(Combine combine, const Value& a, const Value& b) {
  const Value in_order = combine == Combine::kArgMax ? less(b, a) : less(a, b);
  return in_order | ((!equal(a, a)) & equal(b, b));
}

Interval bounds_of_fold(Combine combine, const Value& variable, const Value& term) {
  if (combine == Combine::kAdd) {
    return term->bounds * Interval{0, extent_of(variable)->bounds.high};
  }
  return combine == Combine::kMultiply
             ? Interval{}
             : hull(term->bounds, identity(combine, Type::kInt).value->bounds);
}

/// A fold whose term does not depend on the variable, where that takes no loop.
std::optional<Value> repeat(Combine combine, const Value& extent, const Value& term) {
  Value none = identity(combine, term->type).value;
  if (term == none) return none;
  if (combine == Combine::kMultiply || is_in_order(combine) || combine == Combine::kAddInF64) {
    return std::nullopt;
  }
  const Value times = term->type == Type::kReal ? simplified(Prim::kToReal, {extent}) : extent;
  return select(less(int_value(0), extent), combine == Combine::kAdd ? times * term : term, none);
}

Value fold_node(Combine combine, Values operands) {
  const Value& variable = operands[0];
  if (variable->loop >= 0) {
    Values others;
    for (const Value& operand : operands) {
      for (const Value& other : operand.variables()) {
        if (other != variable) others.push_back(other);
      }
    }
    const Value canonical = first_free_variable(extent_of(variable), others, variable->label);
    if (canonical != variable) {
      Substitution rename({{variable, canonical}});
      for (Value& operand : operands) operand = rename(operand);
    }
  }
  const Value result = operands.back();
  Interval bounds;
  if (result->type == Type::kInt) {
    bounds = has_position(combine) ? Interval{0, kNoPosition}
                                   : bounds_of_fold(combine, operands[0], result);
  }
  return Value({.kind = Kind::kFold,
                .type = result->type,
                .operands = std::move(operands),
                .combine = combine,
                .bounds = bounds});
}

}  // namespace

Partial partial_of(Combine combine, const Values& operands) {
  return {operands[1], has_position(combine) ? std::optional(operands[2]) : std::nullopt};
}

Partial identity(Combine combine, Type type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_key(type)) return {zero_of(type)};
  const bool real = type == Type::kReal;
  const Value value = [&] {
    switch (without_position(combine)) {
      case Combine::kMultiply:
      case Combine::kMultiplyInOrder: return real ? constant(1.0) : int_value(1);
      case Combine::kMax: return real ? constant(-kInfinity) : int_value(Interval{}.low);
      case Combine::kMin: return real ? constant(kInfinity) : int_value(Interval{}.high);
      default: return zero_of(type);
    }
  }();
  return {value, has_position(combine) ? std::optional(int_value(kNoPosition)) : std::nullopt};
}

Partial combine(Combine how, const Partial& a, const Partial& b) {
  switch (how) {
    case Combine::kAdd:
    case Combine::kAddInOrder:
    case Combine::kAddInF64: return {a.value + b.value};
    case Combine::kMultiply:
    case Combine::kMultiplyInOrder: return {a.value * b.value};
    case Combine::kOr: return {a.value | b.value};
    case Combine::kMax: return {maximum(a.value, b.value)};
    case Combine::kMin: return {minimum(a.value, b.value)};
    default: break;
  }
  const Value second = beats(how, b.value, a.value) |
                       ((!beats(how, a.value, b.value)) & less(b.result(), a.result()));
  return {select(second, b.value, a.value), select(second, b.result(), a.result())};
}

Partial accumulate(Combine how, const Partial& total, const Partial& term, bool predicates) {
  if (predicates && how == Combine::kAdd && term.value->type == Type::kReal &&
      is_guarded(term.value)) {
    const Partial added = accumulate(how, total, {term.value[1]}, predicates);
    return {select(term.value[0], added.value, total.value)};
  }
  const bool negated = term.value.is(Prim::kNeg);
  const Value& product = negated ? term.value[0] : term.value;
  if (how != Combine::kAdd || product->type != Type::kReal || !product.is(Prim::kMul)) {
    return combine(how, total, term);
  }
  return {multiply_add(negated ? -product[0] : product[0], product[1], total.value)};
}

Partial filtered(Combine combine, const Value& condition, const Partial& term) {
  const Partial none = identity(combine, term.value->type);
  Partial kept{select(condition, term.value, none.value)};
  if (term.position) kept.position = select(condition, *term.position, none.result());
  return kept;
}

Partial fold(Combine combine, const Value& variable, const Partial& term) {
  const Value& extent = extent_of(variable);
  if (extent->bounds.high <= 0) return identity(combine, term.value->type);
  if (int_constant(extent) == 1) return term.map(Substitution({{variable, int_value(0)}}));

  const Combine of_values = without_position(combine);
  std::optional<Value> value;
  if (!term.value.depends_on(variable)) value = repeat(of_values, extent, term.value);
  Partial folded{value ? *value : fold_node(of_values, {variable, term.value})};
  if (term.position) folded.position = fold_node(combine, {variable, term.value, *term.position});
  return folded;
}

bool continues_fold(const Value& outer, const Value& term) {
  return outer.is(Kind::kFold) && term.is(Kind::kFold) && !has_position(outer->combine) &&
         !is_in_order(outer->combine) && term->combine == outer->combine &&
         term.depends_on(outer[0]);
}

Value fold_over(Combine combine, const Values& variables, Value term) {
  for (auto variable = variables.rbegin(); variable != variables.rend(); ++variable) {
    term = fold(combine, *variable, term);
  }
  return term;
}

Value first_free_variable(const Value& extent, const Values& taken, std::string_view label) {
  for (std::int64_t number = 0;; ++number) {
    const bool clashes = std::any_of(taken.begin(), taken.end(), [&](const Value& other) {
      return other->loop == number &&
             (extent_of(other) == extent || is_dynamic(other) || !extent.is_static());
    });
    if (!clashes) return loop_variable(number, extent, label);
  }
}

}  // namespace og
