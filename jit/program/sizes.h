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

#include "jit/call/call.h"
#include "jit/ir/op.h"
#include "jit/value/value.h"

namespace og {

/// Where a call holds a number.
struct SizePlace {
  enum class Kind : std::uint8_t { kNamed, kLeading, kInputStride, kOutputStride };

  Kind kind = Kind::kNamed;
  std::size_t tensor = 0;
  std::size_t axis = 0;

  [[nodiscard]] bool is_stride() const { return kind >= Kind::kInputStride; }
};

struct CallSize {
  std::string name;  // "H", "leading[0]" or "x.stride[1]".
  SizePlace place;
  std::int64_t value;
};

/// The numbers of a call that can be opened: its sizes, int attributes and leading dimensions, and
/// each stride that does not just step over the axes inside it.
std::vector<CallSize> sizes_of(const Op& op, const Call& call);

struct OpenSize {
  std::string name;
  std::int64_t smallest = 1;  // Like `largest`, a multiple of the divisor.
  std::int64_t largest = 1;
  std::int64_t divisor = 1;
  /// Multiples of this are left to a variant that knows them for such.
  std::optional<std::int64_t> unless_multiple_of;
  /// What to schedule for, if not the size of the call being compiled.
  std::optional<std::int64_t> typical;

  friend bool operator==(const OpenSize&, const OpenSize&) = default;
};

/// The value of each open size's kParameter, which counts multiples of its divisor.
using Parameters = std::vector<std::int64_t>;

struct Sizes {
  std::vector<OpenSize> open;
  std::vector<SizePlace> places;  // Of each of those.
  Parameters typical;

  DType arithmetic = DType::kF32;
  std::map<std::string, Value> integers;
  Values leading;
  /// The stride of an axis that has one element, or of an empty tensor, is not the call's own.
  std::vector<BufferRef> inputs;
  std::vector<BufferRef> outputs;
  std::vector<Overwrite> overwrites;
};

/// Whether they make the same assumptions, and so compile to the same code.
bool operator==(const Sizes& a, const Sizes& b);

Sizes assume_sizes(const Op& op, const Call& call, const std::vector<OpenSize>& open);

/// An expression of sizes and int attributes, such as an axis of a shape.
Value size_value(const Expr& expr, const Sizes& sizes);

/// A layout with this shape that kernels for `model` could serve, if its sizes were open. An axis
/// that steps over those inside it still does, and any other keeps its stride. Throws
/// std::overflow_error.
Layout laid_out_like(const Layout& model, std::vector<std::int64_t> shape);

}  // namespace og
