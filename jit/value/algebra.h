// Rearranging the terms of sums. Unlike simplify.h this changes rounding, which the language
// allows for whatever a reduction adds up.
#pragma once

#include "jit/value/value.h"

namespace og {

/// a + b, where folds over the same loop become one, and terms that differ only by a constant or
/// by the direction of a difference are collected. This is what makes one sweep of the two halves
/// of an all-pairs gradient.
Value add_terms(const Value& a, const Value& b);

/// The same value, with each squared difference pointing one way: (b - a)^2 is (a - b)^2.
Value orient_squares(const Value& value);

struct Factors {
  Value invariant;
  Value rest;
};

/// Takes off the outermost factors of a real term that depend on none of `variables`. One further
/// in stays, since it may be there to keep a product from overflowing.
Factors factor_out(const Value& term, const Values& variables);

}  // namespace og
