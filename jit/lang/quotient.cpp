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

Expr either(const Expr& a, const Expr& b) {
  if (a == boolean(false)) return b;
  return b == boolean(false) ? a : call(kOr, a, b);
}

/// Lets share their parts, so following them without a limit could take exponential time.
constexpr int kMostSteps = 256;

std::optional<Whole> as_whole(const Builder& builder, const Expr& named, int& steps) {
  const Expr real = builder.definition_of(named);
  if (const auto whole = int_behind(real))
    return Whole{*whole, boolean(false), is_quotient(*whole)};
  if (real.is(kSelect) && real.operand(2).is(kToReal) && is_quotient(real.operand(2).operand(0))) {
    return Whole{real.operand(2).operand(0), real.operand(0), true};
  }
  const auto is = [&](Prim prim) { return real.is(prim); };
  if (++steps > kMostSteps ||
      std::ranges::none_of(std::array{kAdd, kSub, kMul, kNeg, kMin, kMax, kAbs}, is)) {
    return std::nullopt;
  }
  Whole result{integer(0)};
  std::vector<Expr> operands;
  for (const Expr& operand : real.operands()) {
    const std::optional<Whole> part = as_whole(builder, operand, steps);
    if (!part) return std::nullopt;
    operands.push_back(part->value);
    result.holds_a_quotient |= part->holds_a_quotient;
    result.divides_by_zero = either(result.divides_by_zero, part->divides_by_zero);
  }
  result.value = Expr::apply(real.prim(), operands);
  return result;
}

/// Other arithmetic on reals stays as it is written, since ints would wrap where it does not.
std::optional<Whole> exact_form(const Builder& builder, const Expr& real) {
  int steps = 0;
  std::optional<Whole> whole = as_whole(builder, real, steps);
  return whole && (steps == 0 || whole->holds_a_quotient) ? whole : std::nullopt;
}

/// `int` of a real that was an int, or is made from a rounded quotient and other ints.
std::optional<Expr> back_to_int(const Builder& builder, const Expr& real) {
  if (real.is(kToReal)) return real.operand(0);
  const std::optional<Whole> whole = exact_form(builder, real);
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
  const std::optional<Whole> a = exact_form(builder, value.operand(0));
  const std::optional<Whole> b = exact_form(builder, value.operand(1));
  if (!a || !b || b->value == integer(0)) return std::nullopt;

  Expr rounded = call(kToReal, rounded_quotient(prim, a->value, b->value));
  const Expr by_zero = is_literal(b->value) ? boolean(false) : call(kEqual, b->value, integer(0));
  const Expr by_zero_inside = either(a->divides_by_zero, b->divides_by_zero);
  if (by_zero_inside != boolean(false)) {
    rounded = select(either(by_zero_inside, by_zero), call(prim == kToInt ? kTrunc : prim, value),
                     rounded);
  } else if (by_zero != boolean(false)) {
    rounded = select(by_zero,
                     promote(a->value, Type::kReal) * real(std::numeric_limits<double>::infinity()),
                     rounded);
  }
  return prim == kToInt ? back_to_int(builder, rounded) : rounded;
}

}  // namespace og::lang
