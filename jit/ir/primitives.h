// The table of primitives: one row gives an operation's name, types, value, derivative, spelling
// in generated code and cost.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "jit/ir/expr.h"

namespace og {

enum class Signature : std::uint8_t {
  kNumbers,     // Ints or reals, to the same.
  kReals,       // Reals to a real.
  kRealAndInt,  // A real and an int to a real.
  kInts,        // Ints to an int.
  kComparison,  // Ints or reals to a bool.
  kBools,       // Bools to a bool.
  kSelect,      // A bool and two of a type, to that type.
  kToInt,
  kToReal,
};

/// A real application of a primitive, and a tangent or cotangent to carry through it.
struct Chain {
  Expr result;
  Expr a;     // The first operand.
  Expr b;     // The last operand.
  Expr seed;  // What the partial derivative multiplies.
};

struct Primitive {
  Prim prim;
  std::string_view name;  // As the language spells it: an operator or a function.
  int arity;
  Signature signature;
  double (*on_reals)(double a, double b);
  std::int64_t (*on_ints)(std::int64_t a, std::int64_t b);
  /// The seed times the partial derivative by the first operand, and by the second. Null where
  /// that is zero, and for kSelect, whose guard is the business of the transformations.
  Expr (*by_first)(const Chain&);
  Expr (*by_second)(const Chain&);
  /// In generated C and CUDA: an operator, or a function of templates/kernels/math.h.
  std::string_view spelling;
  /// Roughly, the instructions that it takes on f32.
  int cost;
  /// Whether the result jumps with the operands, which must then be evaluated as written.
  bool jumps;
};

const Primitive& primitive(Prim prim);
std::span<const Primitive> primitives();

/// Nothing if `prim` does not take such operands.
std::optional<Type> result_type_if_any(Prim prim, std::span<const Type> operands);
/// Throws InternalError then.
Type result_type(Prim prim, std::span<const Type> operands);

/// The value of `prim`, with a real result rounded to `arithmetic` (kF32 or kF64).
Scalar evaluate(Prim prim, std::span<const Scalar> operands, DType arithmetic);

inline double round_to(DType arithmetic, double value) {
  return arithmetic == DType::kF32 ? static_cast<float>(value) : value;
}

}  // namespace og
