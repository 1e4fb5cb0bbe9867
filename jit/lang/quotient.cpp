#include "jit/lang/quotient.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "jit/ir/print/spelling.h"
#include "jit/lang/typing.h"

namespace og::lang {
namespace {

using enum Prim;

Expr call(Prim prim, const Expr& a) { return Expr::apply(prim, {a}); }
Expr call(Prim prim, const Expr& a, const Expr& b) { return Expr::apply(prim, {a, b}); }

bool is_literal(const Expr& expr) { return expr.kind() == Expr::Kind::kLiteral; }

/// The int that a real was made from. An int literal has become a real one by now.
std::optional<Expr> int_behind(const Expr& real) {
  if (real.is(kToReal)) return real.operand(0);
  if (!is_literal(real)) return std::nullopt;
  const double number = std::get<double>(real.value());
  if (number != std::trunc(number) || std::abs(number) >= 0x1p62) return std::nullopt;
  return integer(static_cast<std::int64_t>(number));
}

Expr is_below_zero(const Expr& a, const Expr& b) {
  const Expr under = call(kLess, a, integer(0));
  const Expr over = call(kLess, integer(0), a);
  if (is_literal(b)) return b.value() < Scalar(std::int64_t{0}) ? over : under;
  return select(call(kLess, b, integer(0)), over, under);
}

/// For a `b` other than zero.
Expr rounded_quotient(Prim rounding, const Expr& a, const Expr& b) {
  Expr down = call(kFloorDiv, a, b);
  if (rounding == kFloor) return down;
  Expr up = -call(kFloorDiv, -a, b);
  if (rounding == kCeil) return up;
  if (rounding != kRound) return select(is_below_zero(a, b), up, down);
  const Expr past = call(kAbs, call(kMod, a, b));
  const Expr short_of = call(kAbs, b) - past;
  // A half goes up from an odd number.
  return select(call(kLess, short_of, past + call(kMod, down, integer(2))), down + integer(1),
                down);
}

/// A real that is an int, except where a divisor is zero.
struct Whole {
  Expr value;
  Expr divides_by_zero = boolean(false);
  bool holds_a_quotient = false;
};

bool is_quotient(const Expr& rounded) {
  if (rounded.is(kNeg)) return is_quotient(rounded.operand(0));
  return rounded.is(kSelect) ? is_quotient(rounded.operand(2)) : rounded.is(kFloorDiv);
}

std::optional<Whole> as_whole(const Builder& builder, const Expr& named, int depth = 0) {
  constexpr int kDeepest = 6;
  const Expr real = builder.definition_of(named);
  if (const auto whole = int_behind(real))
    return Whole{*whole, boolean(false), is_quotient(*whole)};
  if (real.is(kSelect) && real.operand(2).is(kToReal) && is_quotient(real.operand(2).operand(0))) {
    return Whole{real.operand(2).operand(0), real.operand(0), true};
  }
  const auto is = [&](Prim prim) { return real.is(prim); };
  if (depth == kDeepest ||
      std::ranges::none_of(std::array{kAdd, kSub, kMul, kNeg, kMin, kMax, kAbs}, is)) {
    return std::nullopt;
  }
  Whole result{integer(0)};
  std::vector<Expr> operands;
  for (const Expr& operand : real.operands()) {
    const std::optional<Whole> part = as_whole(builder, operand, depth + 1);
    if (!part) return std::nullopt;
    operands.push_back(part->value);
    result.holds_a_quotient |= part->holds_a_quotient;
    if (part->divides_by_zero == boolean(false)) continue;
    result.divides_by_zero = result.divides_by_zero == boolean(false)
                                 ? part->divides_by_zero
                                 : call(kOr, result.divides_by_zero, part->divides_by_zero);
  }
  result.value = Expr::apply(real.prim(), operands);
  return result;
}

/// `int` of a real that was an int, or is made from a rounded quotient and other ints.
std::optional<Expr> back_to_int(const Builder& builder, const Expr& real) {
  if (real.is(kToReal)) return real.operand(0);
  const std::optional<Whole> whole = as_whole(builder, real);
  if (!whole || !whole->holds_a_quotient) return std::nullopt;
  if (whole->divides_by_zero == boolean(false)) return whole->value;
  return select(whole->divides_by_zero, call(kToInt, real.is(kSelect) ? real.operand(1) : real),
                whole->value);
}

}  // namespace

std::optional<Expr> round_exactly(const Builder& builder, Prim prim, const Expr& operand) {
  if (prim != kToInt && !is_rounding(primitive(prim))) return std::nullopt;
  const Expr value = builder.definition_of(operand);
  if (!value.is(kDiv)) return prim == kToInt ? back_to_int(builder, value) : std::nullopt;
  const std::optional<Expr> a = int_behind(builder.definition_of(value.operand(0)));
  const std::optional<Expr> b = int_behind(builder.definition_of(value.operand(1)));
  if (!a || !b || *b == integer(0)) return std::nullopt;

  Expr rounded = call(kToReal, rounded_quotient(prim, *a, *b));
  if (!is_literal(*b)) {
    const Expr by_zero = promote(*a, Type::kReal) * real(std::numeric_limits<double>::infinity());
    rounded = select(call(kEqual, *b, integer(0)), by_zero, rounded);
  }
  return prim == kToInt ? back_to_int(builder, rounded) : rounded;
}

}  // namespace og::lang
