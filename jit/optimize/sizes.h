// What a variant assumes about the sizes and strides of its calls.
//
// Each is a Value: a constant, or an expression of open sizes, which are arguments of the kernels
// and have a range and a divisor. Passes learn facts only from these Values, so whatever they rely
// on (an alignment, a span that fits 32 bits, a loop that unrolls) holds for every call that the
// Sizes admit, and no pass has to record a guard of its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jit/ir/call.h"
#include "jit/ir/op.h"
#include "jit/optimize/value.h"

namespace og {

struct OpenSize {
  std::string name;
  std::int64_t smallest = 1;  // At least 1, and like `largest` a multiple of the divisor.
  std::int64_t largest = 1;
  std::int64_t divisor = 1;

  friend bool operator==(const OpenSize&, const OpenSize&) = default;
};

struct Sizes {
  std::vector<OpenSize> open;
  std::map<std::string, Value> integers;
  std::vector<std::int64_t> leading;
  std::vector<BufferRef> inputs;
  std::vector<BufferRef> outputs;
};

Sizes assume_sizes(const Op& op, const Call& call, const std::vector<OpenSize>& open);

/// The value of each open size's kParameter, if the assumptions hold for `call`.
std::optional<std::vector<std::int64_t>> admit(const Sizes& sizes, const Call& call);

/// An expression of sizes and int attributes, such as an axis of a shape.
Value size_value(const Expr& expr, const Sizes& sizes);

}  // namespace og
