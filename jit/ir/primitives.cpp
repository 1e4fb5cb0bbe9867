#include "jit/ir/primitives.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "jit/support/error.h"

namespace og {
namespace {

using Int = std::int64_t;
using Bits = std::uint64_t;  // Unsigned, so that arithmetic wraps.
using enum Prim;

#define OG_SPECIAL inline
#define OG_F64(name) std::name
#include "templates/kernels/special.h"
#undef OG_SPECIAL
#undef OG_F64

/// `std::lgamma` writes its sign to a global.
double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

Int negate(Int a) { return static_cast<Int>(-static_cast<Bits>(a)); }

Int floor_divide(Int a, Int b) {
  if (b == 0) return 0;
  if (b == -1) return negate(a);
  return a / b - static_cast<Int>(a % b != 0 && (a < 0) != (b < 0));
}

Int floor_modulo(Int a, Int b) {
  if (b == 0 || b == -1) return 0;
  const Int rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/// `fmod` is exact, but has the sign of the dividend.
double real_modulo(double a, double b, DType arithmetic) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? round_to(arithmetic, rest + b) : rest;
}

/// Without its rest, `a` is a whole multiple of `b` but for rounding.
double real_floor_divide(double a, double b, DType arithmetic) {
  if (b == 0) return a / b;
  const double rest = std::fmod(a, b);
  const double multiple = round_to(arithmetic, round_to(arithmetic, a - rest) / b);
  const bool overshoots = rest != 0 && (rest < 0) != (b < 0);
  const double quotient = round_to(arithmetic, multiple - (overshoots ? 1 : 0));
  if (quotient == 0) return std::copysign(0.0, a / b);
  return std::floor(quotient) + (quotient - std::floor(quotient) > 0.5 ? 1 : 0);
}

Int saturate(double x) {
  const auto limit = static_cast<double>(kIntLimit);
  return std::isnan(x) ? kNoIndex : static_cast<Int>(std::clamp(x, -limit, limit));
}

double power_by_squaring(double base, Int exponent, DType arithmetic) {
  double result = 1;
  for (auto rest = static_cast<Bits>(exponent < 0 ? negate(exponent) : exponent); rest != 0;
       rest >>= 1U) {
    if ((rest & 1U) != 0) result = round_to(arithmetic, result * base);
    base = round_to(arithmetic, base * base);
  }
  return exponent < 0 ? round_to(arithmetic, 1 / result) : result;
}

Expr call(Prim prim, const Expr& a) { return Expr::apply(prim, {a}); }
Expr call(Prim prim, const Expr& a, const Expr& b) { return Expr::apply(prim, {a, b}); }
Expr zero_if(const Expr& condition, const Expr& other) { return select(condition, real(0), other); }
Expr only_if(const Expr& condition, const Expr& taken) { return select(condition, taken, real(0)); }
Expr or_nan(const Expr& condition, const Expr& x) {
  return call(kOr, condition, call(kNotEqual, x, x));
}

/// `g * side / (a * a + b * b)`, where `side` is one of the two. Scaling by the larger keeps the
/// squares from overflowing or vanishing. The angle has no slope at the origin or at infinity.
Expr over_squared_radius(const Expr& g, const Expr& side, const Expr& a, const Expr& b) {
  const Expr scale = call(kStopGradient, call(kMax, call(kAbs, a), call(kAbs, b)));
  const Expr is_flat = call(kOr, call(kEqual, scale, real(0)),
                            call(kEqual, scale, real(std::numeric_limits<double>::infinity())));
  return zero_if(is_flat, g * (side / scale) / (a / scale * a + b / scale * b));
}

#define OG_REAL(value) [](double a, [[maybe_unused]] double b) -> double { return value; }
#define OG_INT(value) [](Int a, [[maybe_unused]] Int b) { return static_cast<Int>(value); }
#define OG_SLOPE(value)               \
  [](const Chain& chain) {            \
    const auto& [y, a, b, g] = chain; \
    return value;                     \
  }

// In the slopes, y is the result, a and b are the operands, and g is the seed.
// clang-format off
constexpr Signature kNumbers = Signature::kNumbers;
constexpr Signature kReals = Signature::kReals;
constexpr Signature kInts = Signature::kInts;
constexpr Signature kComparison = Signature::kComparison;
constexpr Signature kBools = Signature::kBools;
constexpr Primitive kTable[] = {
  {kAdd, "+", 2, kNumbers, OG_REAL(a + b), OG_INT(Bits(a) + Bits(b)), OG_SLOPE(g), OG_SLOPE(g), "+", 1},
  {kSub, "-", 2, kNumbers, OG_REAL(a - b), OG_INT(Bits(a) - Bits(b)), OG_SLOPE(g), OG_SLOPE(-g), "-", 1},
  {kMul, "*", 2, kNumbers, OG_REAL(a * b), OG_INT(Bits(a) * Bits(b)), OG_SLOPE(g * b), OG_SLOPE(g * a), "*", 1},
  {kNeg, "-", 1, kNumbers, OG_REAL(-a), OG_INT(negate(a)), OG_SLOPE(-g), {}, "-", 0},
  {kFloorDiv, "//", 2, kNumbers, {}, OG_INT(floor_divide(a, b)), {}, {}, "og_floor_div", 6, true},
  {kMod, "%", 2, kNumbers, {}, OG_INT(floor_modulo(a, b)), OG_SLOPE(g), OG_SLOPE(-g * call(kFloorDiv, a, b)), "og_mod", 6, true},
  {kMin, "min", 2, kNumbers, OG_REAL(b < a || std::isnan(b) ? b : a), OG_INT(std::min(a, b)), OG_SLOPE(zero_if(or_nan(call(kLessAtKink, b, a), b), g)), OG_SLOPE(only_if(or_nan(call(kLessAtKink, b, a), b), g)), "og_min", 1},
  {kMax, "max", 2, kNumbers, OG_REAL(a < b || std::isnan(b) ? b : a), OG_INT(std::max(a, b)), OG_SLOPE(zero_if(or_nan(call(kLessAtKink, a, b), b), g)), OG_SLOPE(only_if(or_nan(call(kLessAtKink, a, b), b), g)), "og_max", 1},
  {kAbs, "abs", 1, kNumbers, OG_REAL(std::abs(a)), OG_INT(a < 0 ? negate(a) : a), OG_SLOPE(g * call(kSign, a)), {}, "og_abs", 1},
  {kSign, "sign", 1, kNumbers, OG_REAL(a > 0 ? 1 : a < 0 ? -1 : a), OG_INT(std::clamp<Int>(a, -1, 1)), {}, {}, "og_sign", 3, true},
  {kDiv, "/", 2, kReals, OG_REAL(a / b), {}, OG_SLOPE(g / b), OG_SLOPE(-g * y / b), "/", 8},
  {kPow, "**", 2, kReals, OG_REAL(std::pow(a, b)), {}, OG_SLOPE(zero_if(call(kAnd, call(kEqual, a, real(0)), call(kEqual, b, real(0))), g * b * call(kPow, a, b - real(1)))), OG_SLOPE(zero_if(call(kEqual, a, real(0)), g * y * call(kLog, a))), "og_pow", 50},
  {kPowInt, "**", 2, Signature::kRealAndInt, {}, {}, OG_SLOPE(zero_if(call(kEqual, b, integer(0)), g * call(kToReal, b) * call(kPowInt, a, b - integer(1)))), {}, "og_pow_int", 16},
  {kFloor, "floor", 1, kReals, OG_REAL(std::floor(a)), {}, {}, {}, "og_floor", 2, true},
  {kCeil, "ceil", 1, kReals, OG_REAL(std::ceil(a)), {}, {}, {}, "og_ceil", 2, true},
  {kRound, "round", 1, kReals, OG_REAL(std::nearbyint(a)), {}, {}, {}, "og_round", 2, true},
  {kTrunc, "trunc", 1, kReals, OG_REAL(std::trunc(a)), {}, {}, {}, "og_trunc", 2, true},
  {kSqrt, "sqrt", 1, kReals, OG_REAL(std::sqrt(a)), {}, OG_SLOPE(g * real(0.5) / y), {}, "og_sqrt", 8},
  {kRsqrt, "rsqrt", 1, kReals, OG_REAL(1 / std::sqrt(a)), {}, OG_SLOPE(g * real(-0.5) * call(kPowInt, y, integer(3))), {}, "og_rsqrt", 4},
  {kExp, "exp", 1, kReals, OG_REAL(std::exp(a)), {}, OG_SLOPE(g * y), {}, "og_exp", 8},
  {kExp2, "exp2", 1, kReals, OG_REAL(std::exp2(a)), {}, OG_SLOPE(g * y * real(std::numbers::ln2)), {}, "og_exp2", 4},
  {kExpm1, "expm1", 1, kReals, OG_REAL(std::expm1(a)), {}, OG_SLOPE(g * call(kExp, a)), {}, "og_expm1", 20},
  {kLog, "log", 1, kReals, OG_REAL(std::log(a)), {}, OG_SLOPE(g / a), {}, "og_log", 20},
  {kLog2, "log2", 1, kReals, OG_REAL(std::log2(a)), {}, OG_SLOPE(g * real(std::numbers::log2e) / a), {}, "og_log2", 20},
  {kLog1p, "log1p", 1, kReals, OG_REAL(std::log1p(a)), {}, OG_SLOPE(g / (real(1) + a)), {}, "og_log1p", 25},
  {kSin, "sin", 1, kReals, OG_REAL(std::sin(a)), {}, OG_SLOPE(g * call(kCos, a)), {}, "og_sin", 25},
  {kCos, "cos", 1, kReals, OG_REAL(std::cos(a)), {}, OG_SLOPE(-g * call(kSin, a)), {}, "og_cos", 25},
  {kTan, "tan", 1, kReals, OG_REAL(std::tan(a)), {}, OG_SLOPE(g * (real(1) + y * y)), {}, "og_tan", 30},
  {kAsin, "asin", 1, kReals, OG_REAL(std::asin(a)), {}, OG_SLOPE(g * call(kRsqrt, (real(1) - a) * (real(1) + a))), {}, "og_asin", 25},
  {kAcos, "acos", 1, kReals, OG_REAL(std::acos(a)), {}, OG_SLOPE(-g * call(kRsqrt, (real(1) - a) * (real(1) + a))), {}, "og_acos", 25},
  {kAtan, "atan", 1, kReals, OG_REAL(std::atan(a)), {}, OG_SLOPE(g / (real(1) + a * a)), {}, "og_atan", 25},
  {kAtan2, "atan2", 2, kReals, OG_REAL(std::atan2(a, b)), {}, OG_SLOPE(over_squared_radius(g, b, a, b)), OG_SLOPE(over_squared_radius(-g, a, a, b)), "og_atan2", 40},
  {kSinh, "sinh", 1, kReals, OG_REAL(std::sinh(a)), {}, OG_SLOPE(g * call(kCosh, a)), {}, "og_sinh", 25},
  {kCosh, "cosh", 1, kReals, OG_REAL(std::cosh(a)), {}, OG_SLOPE(g * call(kSinh, a)), {}, "og_cosh", 20},
  {kTanh, "tanh", 1, kReals, OG_REAL(std::tanh(a)), {}, OG_SLOPE(g * (real(1) - y * y)), {}, "og_tanh", 18},
  {kSigmoid, "sigmoid", 1, kReals, OG_REAL(1 / (1 + std::exp(-a))), {}, OG_SLOPE(g * y * (real(1) - y)), {}, "og_sigmoid", 14},
  {kSoftplus, "softplus", 1, kReals, OG_REAL((a > 0 ? a : 0) + std::log1p(std::exp(-std::abs(a)))), {}, OG_SLOPE(g * call(kSigmoid, a)), {}, "og_softplus", 36},
  {kErf, "erf", 1, kReals, OG_REAL(std::erf(a)), {}, OG_SLOPE(g * real(2 * std::numbers::inv_sqrtpi) * call(kExp, -(a * a))), {}, "og_erf", 25},
  {kStopGradient, "stop_gradient", 1, kReals, OG_REAL(a), {}, {}, {}, "+", 0},
  {kBitAnd, "&", 2, kInts, {}, OG_INT(Bits(a) & Bits(b)), {}, {}, "&", 1},
  {kBitOr, "|", 2, kInts, {}, OG_INT(Bits(a) | Bits(b)), {}, {}, "|", 1},
  {kBitXor, "^", 2, kInts, {}, OG_INT(Bits(a) ^ Bits(b)), {}, {}, "^", 1},
  {kShiftLeft, "<<", 2, kInts, {}, OG_INT(Bits(b) > 63 ? 0 : Bits(a) << Bits(b)), {}, {}, "og_shift_left", 2},
  {kShiftRight, ">>", 2, kInts, {}, OG_INT(a >> std::min<Bits>(Bits(b), 63)), {}, {}, "og_shift_right", 2},
  {kLess, "<", 2, kComparison, OG_REAL(a < b), OG_INT(a < b), {}, {}, "<", 1, true},
  {kLessEqual, "<=", 2, kComparison, OG_REAL(a <= b), OG_INT(a <= b), {}, {}, "<=", 1, true},
  {kEqual, "==", 2, kComparison, OG_REAL(a == b), OG_INT(a == b), {}, {}, "==", 1, true},
  {kNotEqual, "!=", 2, kComparison, OG_REAL(a != b), OG_INT(a != b), {}, {}, "!=", 1, true},
  {kNot, "not", 1, kBools, {}, OG_INT(a == 0), {}, {}, "!", 0},
  {kAnd, "and", 2, kBools, {}, OG_INT(a != 0 && b != 0), {}, {}, "&", 1},
  {kOr, "or", 2, kBools, {}, OG_INT(a != 0 || b != 0), {}, {}, "|", 1},
  {kSelect, "if", 3, Signature::kSelect, {}, {}, {}, {}, "og_select", 1},
  {kToInt, "int", 1, Signature::kToInt, {}, {}, {}, {}, "og_to_int", 3, true},
  {kToReal, "real", 1, Signature::kToReal, {}, {}, {}, {}, "(og_real)", 2},
  {kLessAtKink, "<", 2, kComparison, OG_REAL(a < b), OG_INT(a < b), {}, {}, "<", 1, true},
  {kErfc, "erfc", 1, kReals, OG_REAL(std::erfc(a)), {}, OG_SLOPE(g * real(-2 * std::numbers::inv_sqrtpi) * call(kExp, -(a * a))), {}, "og_erfc", 45},
  {kLgamma, "lgamma", 1, kReals, OG_REAL(log_gamma(a)), {}, OG_SLOPE(g * call(kPolygamma, real(0), a)), {}, "og_lgamma", 80},
  {kPolygamma, "polygamma", 2, kReals, OG_REAL(og_polygamma_f64(a, b)), {}, {}, OG_SLOPE(g * call(kPolygamma, a + real(1), b)), "og_polygamma", 300},
  {kLog10, "log10", 1, kReals, OG_REAL(std::log10(a)), {}, OG_SLOPE(g * real(std::numbers::log10e) / a), {}, "og_log10", 20},
  {kCbrt, "cbrt", 1, kReals, OG_REAL(std::cbrt(a)), {}, OG_SLOPE(g / (real(3) * y * y)), {}, "og_cbrt", 25},
  {kHypot, "hypot", 2, kReals, OG_REAL(std::hypot(a, b)), {}, OG_SLOPE(zero_if(call(kEqual, y, real(0)), g * (a / y))), OG_SLOPE(zero_if(call(kEqual, y, real(0)), g * (b / y))), "og_hypot", 25},
  {kAsinh, "asinh", 1, kReals, OG_REAL(std::asinh(a)), {}, OG_SLOPE(g / call(kHypot, a, real(1))), {}, "og_asinh", 45},
  {kAcosh, "acosh", 1, kReals, OG_REAL(std::acosh(a)), {}, OG_SLOPE(g * call(kRsqrt, a - real(1)) * call(kRsqrt, a + real(1))), {}, "og_acosh", 40},
  {kAtanh, "atanh", 1, kReals, OG_REAL(std::atanh(a)), {}, OG_SLOPE(g / ((real(1) - a) * (real(1) + a))), {}, "og_atanh", 35},
  {kPhilox, "philox", 2, kInts, {}, OG_INT(og_philox_i64(a, b)), {}, {}, "og_philox", 70},
};
// clang-format on

#undef OG_REAL
#undef OG_INT
#undef OG_SLOPE

constexpr bool rows_follow_the_enum() {
  for (std::size_t row = 0; row < std::size(kTable); ++row) {
    if (static_cast<std::size_t>(kTable[row].prim) != row) return false;
  }
  return true;
}
static_assert(rows_follow_the_enum());

Int as_int(const Scalar& value) {
  const bool* flag = std::get_if<bool>(&value);
  return flag != nullptr ? static_cast<Int>(*flag) : std::get<Int>(value);
}

double evaluate_reals(const Primitive& row, double a, double b, DType arithmetic) {
  if (row.on_reals != nullptr) return round_to(arithmetic, row.on_reals(a, b));
  return row.prim == kMod ? real_modulo(a, b, arithmetic) : real_floor_divide(a, b, arithmetic);
}

}  // namespace

const Primitive& primitive(Prim prim) { return kTable[static_cast<std::size_t>(prim)]; }

std::span<const Primitive> primitives() { return kTable; }

std::optional<Type> result_type_if_any(Prim prim, std::span<const Type> operands) {
  const Primitive& row = primitive(prim);
  if (std::ssize(operands) != row.arity) return std::nullopt;
  const Type a = operands.front();
  const Type b = operands.back();
  const auto given = [](bool fits, Type result) {
    return fits ? std::optional(result) : std::nullopt;
  };
  switch (row.signature) {
    case Signature::kNumbers: return given(a == b && a != Type::kBool, a);
    case Signature::kReals: return given(a == b && a == Type::kReal, a);
    case Signature::kRealAndInt: return given(a == Type::kReal && b == Type::kInt, a);
    case Signature::kInts: return given(a == b && a == Type::kInt, a);
    case Signature::kComparison: return given(a == b && a != Type::kBool, Type::kBool);
    case Signature::kBools: return given(a == b && a == Type::kBool, a);
    case Signature::kSelect: return given(a == Type::kBool && operands[1] == b, b);
    case Signature::kToInt: return given(a != Type::kInt, Type::kInt);
    case Signature::kToReal: return given(a == Type::kInt, Type::kReal);
  }
  throw InternalError("unknown signature");
}

Type result_type(Prim prim, std::span<const Type> operands) {
  const std::optional<Type> result = result_type_if_any(prim, operands);
  ensure(result.has_value(), "a primitive gets the operands that it takes");
  return *result;
}

Scalar evaluate(Prim prim, std::span<const Scalar> operands, DType arithmetic) {
  const Primitive& row = primitive(prim);
  const Scalar& a = operands.front();
  const Scalar& b = operands.back();
  const bool on_reals = type_of(a) == Type::kReal;
  switch (row.signature) {
    case Signature::kSelect: return std::get<bool>(a) ? operands[1] : b;
    case Signature::kToInt: return on_reals ? saturate(std::get<double>(a)) : as_int(a);
    case Signature::kToReal:
      // Through double, a large int would round twice.
      return arithmetic == DType::kF32 ? static_cast<float>(as_int(a))
                                       : static_cast<double>(as_int(a));
    case Signature::kRealAndInt:
      return power_by_squaring(std::get<double>(a), as_int(b), arithmetic);
    case Signature::kComparison:
    case Signature::kBools:
      return on_reals ? row.on_reals(std::get<double>(a), std::get<double>(b)) != 0
                      : row.on_ints(as_int(a), as_int(b)) != 0;
    default:
      if (!on_reals) return row.on_ints(as_int(a), as_int(b));
      return evaluate_reals(row, std::get<double>(a), std::get<double>(b), arithmetic);
  }
}

}  // namespace og
