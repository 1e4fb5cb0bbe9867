#include "jit/value/interval.h"

#include <algorithm>
#include <array>
#include <bit>

#include "jit/ir/primitives.h"

namespace og {
namespace {

__extension__ using Wide = __int128;

Interval fit(Wide low, Wide high) {
  constexpr Interval kAll;
  if (low < kAll.low || high > kAll.high) return kAll;
  return {static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
}

Wide magnitude(Interval a) { return std::max(-Wide{a.low}, Wide{a.high}); }

/// For an operation that is monotonic in each operand.
Interval at_corners(Prim prim, Interval a, Interval b) {
  const auto at = [&](std::int64_t x, std::int64_t y) {
    return std::get<std::int64_t>(evaluate(prim, std::array<Scalar, 2>{x, y}, DType::kF64));
  };
  const auto [low, high] =
      std::minmax({at(a.low, b.low), at(a.low, b.high), at(a.high, b.low), at(a.high, b.high)});
  return {low, high};
}

Interval of_bitwise(Prim prim, Interval a, Interval b) {
  if (prim == Prim::kBitAnd && (a.low >= 0 || b.low >= 0)) {
    if (a.low >= 0 && b.low >= 0) return {0, std::min(a.high, b.high)};
    return {0, a.low >= 0 ? a.high : b.high};
  }
  if (a.low < 0 || b.low < 0) return {};
  const auto bits = std::bit_width(static_cast<std::uint64_t>(std::max(a.high, b.high)));
  return fit(0, (Wide{1} << bits) - 1);
}

}  // namespace

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval operator+(Interval a, Interval b) {
  return fit(Wide{a.low} + b.low, Wide{a.high} + b.high);
}

Interval operator-(Interval a, Interval b) {
  return fit(Wide{a.low} - b.high, Wide{a.high} - b.low);
}

Interval operator*(Interval a, Interval b) {
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return fit(low, high);
}

Interval bounds_of(Prim prim, const Values& operands) {
  const Interval a = operands.front()->bounds;
  const Interval b = operands.back()->bounds;
  switch (prim) {
    case Prim::kMul: {
      Interval product{1, 1};
      for (const Value& factor : operands) product = product * factor->bounds;
      return product;
    }
    case Prim::kMin:
    case Prim::kMax: return at_corners(prim, a, b);
    case Prim::kFloorDiv:
      return b.low > 0 ? at_corners(prim, a, b) : fit(-magnitude(a), magnitude(a));
    case Prim::kMod:
      return {std::min<std::int64_t>(b.low, -1) + 1, std::max<std::int64_t>(b.high, 1) - 1};
    case Prim::kAbs: return fit(0, magnitude(a));
    case Prim::kSign: return {-1, 1};
    case Prim::kShiftRight: return b.low >= 0 ? at_corners(prim, a, b) : hull(a, {-1, 0});
    case Prim::kShiftLeft:
      if (b.low < 0 || b.high > 62) return {};
      return a * Interval{std::int64_t{1} << b.low, std::int64_t{1} << b.high};
    case Prim::kBitAnd:
    case Prim::kBitOr:
    case Prim::kBitXor: return of_bitwise(prim, a, b);
    case Prim::kSelect: return hull(operands[1]->bounds, b);
    case Prim::kToInt:
      return operands[0]->type == Type::kBool ? Interval{0, 1} : Interval{-kIntLimit, kIntLimit};
    default: return {};
  }
}

Interval bounds_of(DType dtype) {
  if (type_of(dtype) != Type::kInt) return {};
  const auto [low, high] = limits_of(dtype);
  return {low, high};
}

}  // namespace og
