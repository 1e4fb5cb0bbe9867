// Conditions in a normal form: a flat conjunction, whose int comparisons read `0 <= difference`.
// Range analysis removes a guard here, when it decides a comparison.
#pragma once

#include "jit/value/value.h"

namespace og {

/// Any primitive that compares.
Value compare(Prim prim, const Value& a, const Value& b);
inline Value less(const Value& a, const Value& b) { return compare(Prim::kLess, a, b); }
inline Value equal(const Value& a, const Value& b) { return compare(Prim::kEqual, a, b); }
/// 0 <= index < size.
Value within(const Value& index, const Value& size);

/// The operands of a condition, as it is best computed. `0 <= p - n` gives n and p, which may be
/// narrower than their difference, and lets the two tests of an index share it.
Values sides_of(const Value& condition);

Value operator!(const Value& a);
Value all_of(const Values& conditions);
inline Value operator&(const Value& a, const Value& b) { return all_of({a, b}); }
Value operator|(const Value& a, const Value& b);
/// The same, but `p and c` with `p and not c` gives `p`, as for the two sides of a branch.
Value either(const Value& a, const Value& b);

/// The conditions that all hold exactly when `condition` does.
Values conjuncts(const Value& condition);

/// Whether it can be shown that `claim` holds wherever `known` does.
bool implies(const Value& known, const Value& claim);

Value select(const Value& condition, const Value& if_true, const Value& if_false);
/// `value` if the condition holds, else zero.
inline Value only_if(const Value& condition, const Value& value) {
  return select(condition, value, zero_of(value->type));
}
/// Whether it has the form of `only_if`.
inline bool is_guarded(const Value& value) { return value.is(Prim::kSelect) && is_zero(value[2]); }
inline Value unguarded(const Value& value) { return is_guarded(value) ? value[1] : value; }

}  // namespace og
