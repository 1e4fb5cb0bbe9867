// The value of an expression of sizes and attributes, before any data is seen.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "jit/ir/expr.h"

namespace og {

struct StaticValue {
  /// Nothing if the side taken reads a tensor or names an unknown.
  std::optional<Scalar> value;
  /// Some int on the way did not fit 64 bits.
  bool wrapped = false;
};

using NameLookup = std::function<std::optional<Scalar>(const std::string&)>;

/// `lookup` may give a bool as 0 or 1, as Call::integers does.
StaticValue static_value(const Expr& expr, const NameLookup& lookup, DType arithmetic);

}  // namespace og
