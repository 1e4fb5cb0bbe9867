// A target of `max=` or `min=`, as accumulators that are only added to. One holds the keys of its
// terms (jit/value/key.h). One int has the key that stands for no term, so for ints a second
// accumulator says which elements were given that one.
#pragma once

#include <string>

#include "jit/ir/op.h"
#include "jit/specialise/accumulator.h"

namespace og {

struct Extreme {
  Update update;
  Type type;

  /// The name of the second accumulator.
  static std::string flags_of(const std::string& target) { return target + ".worst"; }

  [[nodiscard]] Value key(const Value& term, DType arithmetic) const;
  /// Whether `term` has the key of none. Ranges mostly show that it has not.
  [[nodiscard]] Value is_worst(const Value& term) const;
  /// The element, from what the two accumulators hold.
  [[nodiscard]] Value result(const Value& key, const Value& has_worst) const;
};

/// Halves the keys of ints that all fit 32 bits, unless something has read them already.
void narrow_keys(Accumulator& keys);

}  // namespace og
