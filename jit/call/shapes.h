// The shapes of a call's outputs as formulas, for frameworks that trace with unknown sizes. For
//
//   op pool(x[..., C], w[...]; groups: int) -> y[..., C // groups]
//
// with an `x` of rank 2 and a `w` of rank 1, `y` has the extents
//
//   broadcast(axis 0 of x, axis 0 of w),  floor_divide(axis 1 of x, attribute groups)
//
// The formulas use the few operations on ints that a framework's symbols have. Any other part, such
// as `int(N * 1.5)`, is one opaque node, since only the library rounds reals as a run will.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jit/call/attributes.h"
#include "jit/call/call.h"
#include "jit/ir/op.h"

namespace og {

/// A node of a formula. A bool is 0 or 1.
struct Extent {
  /// In the order of og_extent_kind, which says what each means.
  enum class Kind : std::uint8_t {
    kConstant,
    kAxis,
    kAttribute,
    kOpaque,
    kBroadcast,
    kSelect,
    kAdd,
    kSubtract,
    kMultiply,
    kFloorDivide,
    kModulo,
    kMin,
    kMax,
    kLess,
    kEqual,
    kShiftLeft,
    kShiftRight,
    kBitAnd,
    kBitOr,
    kBitXor,
  };

  Kind kind = Kind::kConstant;
  std::int64_t constant = 0;
  std::size_t input = 0;
  std::size_t axis = 0;  // Counting the leading dimensions.
  std::string attribute;
  std::vector<std::size_t> operands;  // Earlier nodes.
  /// Its value, where the variable "0" is the first operand, and so on. A leaf has none.
  std::optional<Expr> meaning;
  /// "the size N - 1 of y", if it is the whole extent of an output's axis.
  std::optional<std::string> role;
};

struct SymbolicShapes {
  struct Output {
    DType dtype;
    std::vector<std::size_t> extents;  // A node for each axis.
  };

  /// The value of a node that is no leaf, from those of its operands. Throws ArgumentError if it
  /// does not fit 64 bits, or if it is an output's extent and is negative.
  [[nodiscard]] std::int64_t evaluate(std::size_t node,
                                      std::span<const std::int64_t> operands) const;

  std::string op_name;
  DType arithmetic = DType::kF32;
  std::vector<Extent> nodes;
  std::vector<Output> outputs;
};

/// Looks only at the types and ranks of `inputs`. Each attribute that is given as an int stays a
/// leaf, whatever its value.
SymbolicShapes symbolic_shapes(const Op& op, std::vector<Layout> inputs,
                               const Attributes& attributes);

}  // namespace og
