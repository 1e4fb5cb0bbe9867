// What the reader and the printer of source text must agree on.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "jit/ir/primitives.h"

namespace og {

/// From the loosest to the tightest.
enum class Precedence : std::uint8_t {
  kConditional,
  kOr,
  kAnd,
  kNot,
  kComparison,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign,
  kPower,
  kFallback,  // `??`
  kAtom,
};

inline Precedence tighter(Precedence level) {
  return static_cast<Precedence>(static_cast<int>(level) + 1);
}

/// Nothing unless `symbol` stands between two operands.
std::optional<Precedence> infix_precedence(std::string_view symbol);

bool is_reserved(std::string_view word);

/// Whether it is written `name(operands)`.
bool is_function(const Primitive& row);

/// Whether it rounds a real to a whole number, and so leaves an int as it is.
bool is_rounding(const Primitive& row);

/// The function that stands for a reduction, by the number of its `Reduction`.
constexpr std::string_view kReductionNames[] = {"max", "min", "argmax", "argmin", "prod"};

/// What `inside` means: `0 <= index and index < size` on each axis in turn.
Expr inside(std::span<const Expr> indices, std::span<const Expr> shape);

}  // namespace og
