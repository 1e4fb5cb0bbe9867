// Random numbers, which are functions of their arguments alone.
//
//   uniform(seed, i, j)   =>   the top 24 bits of philox(philox(seed, i), j), over 2^24
#include <numbers>

#include "jit/lang/lower.h"

namespace og::lang {
namespace {

/// As many bits as an f32 holds, so that a number does not depend on the arithmetic.
constexpr std::int64_t kBits = 24;
constexpr double kUnit = 1.0 / (1 << kBits);
/// Keeps `normal` apart from the `uniform` of the same arguments: the bits of the golden ratio.
constexpr std::int64_t kNormalStream = -0x61c8864680b583eb;

/// From the `field`th group of bits, counted from the top: a multiple of kUnit below 1.
Expr fraction(const Expr& bits, std::int64_t field) {
  const Expr shifted = Expr::apply(Prim::kShiftRight, {bits, integer(64 - kBits * (field + 1))});
  const Expr whole = Expr::apply(Prim::kBitAnd, {shifted, integer((1 << kBits) - 1)});
  return Expr::apply(Prim::kToReal, {whole}) * real(kUnit);
}

}  // namespace

Expr lower_random(Context& context, const syntax::Term& call) {
  const std::string name = quoted(call.head.text);
  if (call.operands.empty()) {
    fail(call.head, concat(name, " needs a seed"),
         concat("write ", quoted(concat(call.head.text, "(seed, i)")),
                ": the same ints always give the same number"));
  }
  const auto argument = [&](std::size_t which) {
    if (which == call.operands.size()) return integer(0);
    return lower_as(context, call.operands[which], Type::kInt, concat("an argument of ", name));
  };
  const bool is_normal = call.head.text == "normal";
  Expr bits = argument(0);
  if (is_normal) bits = Expr::apply(Prim::kBitXor, {bits, integer(kNormalStream)});
  for (std::size_t which = 1; which < std::max<std::size_t>(call.operands.size(), 2); ++which)
    bits = Expr::apply(Prim::kPhilox, {bits, argument(which)});
  if (!is_normal) return fraction(bits, 0);
  // The transform of Box and Muller.
  const Expr squared_radius = real(-2) * Expr::apply(Prim::kLog, {fraction(bits, 0) + real(kUnit)});
  const Expr angle = real(2 * std::numbers::pi) * fraction(bits, 1);
  return Expr::apply(Prim::kSqrt, {squared_radius}) * Expr::apply(Prim::kCos, {angle});
}

}  // namespace og::lang
