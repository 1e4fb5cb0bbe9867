// The simplifier and range analysis, held against plain evaluation at every point.
#include "jit/value/simplify.h"

#include <doctest/doctest.h>

#include <array>

#include "jit/ir/primitives.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/substitute.h"
#include "tests/cpp/support/dice.h"

namespace og::test {
namespace {

constexpr std::int64_t kRows = 6;
constexpr std::int64_t kColumns = 4;

Value row() { return loop_variable(100, int_value(kRows), "i"); }
Value column() { return loop_variable(101, int_value(kColumns), "j"); }

/// A Value, and what plain evaluation gives at each point, row by row.
struct Sample {
  Value value;
  std::vector<Scalar> expected;
};

Sample leaf(Dice& dice) {
  constexpr std::array<std::int64_t, 12> kNumbers{
      0, 1, -1, 2, 3, 4, 8, 16, -5, std::int64_t{1} << 62, Interval{}.high, Interval{}.low};
  const auto kind = dice.below(3);
  const std::int64_t number = kNumbers.at(dice.below(kNumbers.size()));
  Sample sample{kind == 0 ? row() : kind == 1 ? column() : int_value(number), {}};
  for (std::int64_t point = 0; point < kRows * kColumns; ++point) {
    sample.expected.emplace_back(kind == 0   ? point / kColumns
                                 : kind == 1 ? point % kColumns
                                             : number);
  }
  return sample;
}

Sample applied(Prim prim, const std::vector<Sample>& operands) {
  Values values;
  for (const Sample& operand : operands) values.push_back(operand.value);
  Sample sample{simplified(prim, values), {}};
  for (std::size_t point = 0; point < kRows * kColumns; ++point) {
    std::vector<Scalar> scalars;
    for (const Sample& operand : operands) scalars.push_back(operand.expected[point]);
    sample.expected.push_back(evaluate(prim, scalars, DType::kF64));
  }
  return sample;
}

Sample random_int(Dice& dice, int depth) {
  using enum Prim;
  constexpr std::array kBinary{kAdd,      kAdd,    kSub,       kMul,       kMul, kFloorDiv,
                               kFloorDiv, kMod,    kMod,       kMin,       kMax, kBitAnd,
                               kBitOr,    kBitXor, kShiftLeft, kShiftRight};
  constexpr std::array kUnary{kNeg, kAbs, kSign};
  constexpr std::array kComparisons{kLess, kLessEqual, kEqual, kNotEqual};
  if (depth == 0 || dice.chance(0.2)) return leaf(dice);
  const auto part = [&] { return random_int(dice, depth - 1); };
  const auto condition = [&] {
    const Sample compared =
        applied(kComparisons.at(dice.below(kComparisons.size())), {part(), part()});
    return dice.chance(0.3) ? applied(kNot, {compared}) : compared;
  };
  if (dice.chance(0.1)) return applied(kUnary.at(dice.below(kUnary.size())), {part()});
  if (dice.chance(0.15))
    return applied(kSelect, {applied(dice.chance(0.5) ? kAnd : kOr, {condition(), condition()}),
                             part(), part()});
  return applied(kBinary.at(dice.below(kBinary.size())), {part(), part()});
}

TEST_CASE("a simplified int has the same value at every point, within its bounds") {
  for (std::uint64_t seed = 0; seed < 4000; ++seed) {
    Dice dice(seed);
    const Sample sample = random_int(dice, 4);
    bool right = true;
    for (std::int64_t point = 0; point < kRows * kColumns; ++point) {
      Substitution at(
          {{row(), int_value(point / kColumns)}, {column(), int_value(point % kColumns)}});
      const auto expected = std::get<std::int64_t>(sample.expected[point]);
      right = right && int_constant(at(sample.value)) == expected &&
              sample.value->bounds.low <= expected && expected <= sample.value->bounds.high;
    }
    CHECK_MESSAGE(right, "seed ", seed);
  }
}

TEST_CASE("a comparison of ints has the same answer from its two sides") {
  int rearranged = 0;
  for (std::uint64_t seed = 0; seed < 4000; ++seed) {
    Dice dice(seed);
    const Sample sample = applied(Prim::kLess, {random_int(dice, 2), random_int(dice, 2)});
    if (!sample.value.is(Prim::kLessEqual)) continue;
    const Values sides = sides_of(sample.value);
    rearranged += sides == sample.value->operands ? 0 : 1;
    bool right = true;
    for (std::int64_t point = 0; point < kRows * kColumns; ++point) {
      Substitution at(
          {{row(), int_value(point / kColumns)}, {column(), int_value(point % kColumns)}});
      right = right && (int_constant(at(sides[0])).value() <= int_constant(at(sides[1])).value()) ==
                           std::get<bool>(sample.expected[point]);
    }
    CHECK_MESSAGE(right, "seed ", seed);
  }
  CHECK(rearranged > 100);
}

TEST_CASE("division undoes a mixed radix") {
  const Value flat = row() * int_value(kColumns) + column();
  CHECK(floor_divide(flat, int_value(kColumns)) == row());
  CHECK(modulo(flat, int_value(kColumns)) == column());
  CHECK(floor_divide(flat, int_value(2 * kColumns)) == floor_divide(row(), int_value(2)));
}

TEST_CASE("a guard goes when a loop's extent or a clamp decides it, whatever the size") {
  const Value size({.kind = Kind::kParameter, .type = Type::kInt, .bounds = {1, 1000}});
  const Value i = loop_variable(100, size, "i");
  const Value one = int_value(1);
  CHECK(is_true(within(i, size)));
  CHECK(is_true(within(size - one - i, size)));
  CHECK(is_true(within(minimum(i + one, size - one), size)));
  CHECK_FALSE(within(i + one, size).is(Kind::kConstant));
  CHECK(implies(less(i + int_value(2), size), within(i + one, size)));
  CHECK_FALSE(implies(less(i + one, size), within(i + int_value(2), size)));
}

TEST_CASE("folds that differ only in their variable's name are one value") {
  const Value other = loop_variable(200, int_value(kRows), "k");
  CHECK(fold(Combine::kAdd, row(), row() * column()) ==
        fold(Combine::kAdd, other, other * column()));
}

TEST_CASE("a replacement is not captured by a fold over the same variable") {
  const Value outer = loop_variable(200, int_value(kRows), "k");
  const Value total = fold(Combine::kMax, row(), row() * outer);
  const Value& captive = total[0];
  const Value replaced = Substitution({{outer, captive}})(total);
  CHECK(replaced.depends_on(captive));
  CHECK(replaced == fold(Combine::kMax, row(), row() * captive));
}

}  // namespace
}  // namespace og::test
