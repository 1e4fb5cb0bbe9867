// Folds: a sum, a product, an `any`, an extreme or the position of one, over a loop.
//
// A fold's variable takes the lowest number that its term leaves free. So folds that are written
// alike are the same Value, and sibling loops of one extent run over the same variable, which is
// all that fusing them and sharing their placement takes.
#pragma once

#include "jit/value/value.h"

namespace og {

/// A term of a fold, or the result of folding some. Only kArgMax and kArgMin have a position; of
/// equal values the lowest position wins, and NaN beats any number.
struct Partial {
  Value value;
  std::optional<Value> position;

  [[nodiscard]] const Value& result() const { return position ? *position : value; }
  [[nodiscard]] Partial map(const std::function<Value(const Value&)>& change) const {
    return {change(value), position ? std::optional(change(*position)) : std::nullopt};
  }
};

/// The term of a kFold with these operands.
Partial partial_of(Combine combine, const Values& operands);

Partial identity(Combine combine, Type type);
Partial combine(Combine how, const Partial& a, const Partial& b);
/// One step of a fold, fused if it is a kAdd of a product.
/// On a machine with `predicates`, a term that may be left out takes its condition outside the
/// addition, where it is free.
Partial accumulate(Combine how, const Partial& total, const Partial& term, bool predicates);
/// `term` where the condition holds, and elsewhere what leaves a fold unchanged.
Partial filtered(Combine combine, const Value& condition, const Partial& term);

Partial fold(Combine combine, const Value& variable, const Partial& term);
inline Value fold(Combine combine, const Value& variable, const Value& term) {
  return fold(combine, variable, Partial{term, std::nullopt}).value;
}

/// Nested folds, the first variable outermost.
Value fold_over(Combine combine, const Values& variables, Value term);

inline bool is_fold(const Value& value) { return value.is(Kind::kFold); }

inline bool is_sum(const Value& value) { return is_fold(value) && value->combine == Combine::kAdd; }

inline bool is_in_order(Combine combine) {
  return combine == Combine::kAddInOrder || combine == Combine::kMultiplyInOrder;
}

/// Whether `term` is a fold of the same kind directly inside `outer`, so that the two are one fold
/// over two loops.
bool continues_fold(const Value& outer, const Value& term);

/// How contributions to a tensor of this type add up.
inline Combine addition_of(Type type) {
  if (is_key(type)) return Combine::kMax;
  return type == Type::kBool ? Combine::kOr : Combine::kAdd;
}

/// The lowest-numbered variable of this extent that cannot be mistaken for one in `taken`. This is
/// what prevents capture, so `taken` must hold every variable that is free where the new one is
/// bound. Variables may share a number only if their extents differ and always will: a later
/// rewrite can make a dynamic extent equal to any other.
Value first_free_variable(const Value& extent, const Values& taken, std::string_view label);

}  // namespace og
