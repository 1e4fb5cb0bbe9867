// Int arithmetic in a normal form: a constant plus multiples of terms that are not themselves sums.
// Indices that are equal become the same Value, and strides and alignments can be read off.
#pragma once

#include <utility>

#include "jit/value/value.h"

namespace og {

struct Linear {
  struct Term {
    Value value;
    std::int64_t coefficient;
  };

  Linear() = default;
  explicit Linear(const Value& value) { add(value, 1); }

  Linear& add(const Value& value, std::int64_t coefficient);
  [[nodiscard]] std::int64_t coefficient_of(const Value& term) const;
  [[nodiscard]] Value value() const;

  std::vector<Term> terms;  // In the order of their values, none with a coefficient of zero.
  std::int64_t offset = 0;
};

/// These take ints, and wrap as the language does.
Value multiply_ints(const Value& a, const Value& b);
Value floor_divide(const Value& a, const Value& b);
Value modulo(const Value& a, const Value& b);

bool is_multiple_of(const Value& value, std::int64_t divisor);

/// Whether it can be shown that `value >= 0`, by ranges, by the extents of loops and by clamps.
bool is_never_negative(const Value& value);

}  // namespace og
