#include "jit/value/real_range.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "jit/ir/primitives.h"
#include "jit/ir/print/spelling.h"
#include "jit/value/fold.h"

namespace og {
namespace {

/// A long op may ask at each of its steps, so one answer may not take a walk through all of it.
constexpr std::size_t kMostSteps = 64;

/// Far wider than any library's error in one function.
RealRange padded(const RealRange& range) {
  const auto margin = [](double end) { return 0x1p-16 * std::max(std::abs(end), 1.0); };
  return {range.low - margin(range.low), range.high + margin(range.high), range.is_static, false};
}

class Ranges {
 public:
  explicit Ranges(DType arithmetic) : arithmetic_(arithmetic) {}

  RealRange of(const Value& value) {
    if (known_.size() > kMostSteps) return {};
    if (const auto [found, is_new] = known_.try_emplace(value); !is_new) return found->second;
    RealRange range = compute(value);
    if (std::isnan(range.low) || std::isnan(range.high)) range = {};
    range.is_static &= std::isfinite(range.low) && std::isfinite(range.high);
    return known_[value] = range;
  }

 private:
  RealRange compute(const Value& value) {
    if (value.is(Kind::kConstant)) {
      return {std::get<double>(value->constant), std::get<double>(value->constant), true};
    }
    if (!value.is(Kind::kApply)) return {};
    const Prim prim = value->prim;
    switch (prim) {
      case Prim::kToReal:
        return {at(prim, {value[0]->bounds.low}), at(prim, {value[0]->bounds.high}),
                value[0].is_static()};
      case Prim::kSelect: {
        const RealRange a = of(value[1]);
        const RealRange b = of(value[2]);
        return {std::min(a.low, b.low), std::max(a.high, b.high),
                value[0].is_static() && a.is_static && b.is_static,
                a.is_reproducible && b.is_reproducible};
      }
      case Prim::kAbs: {
        const RealRange a = of(value[0]);
        return {std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high), a.is_static,
                a.is_reproducible};
      }
      case Prim::kDiv:
        if (const RealRange b = of(value[1]); b.low <= 0 && 0 <= b.high) return {};
        return at_corners(value);
      case Prim::kAdd:
      case Prim::kSub:
      case Prim::kMul:
      case Prim::kNeg:
      case Prim::kMin:
      case Prim::kMax:
      case Prim::kSqrt: return at_corners(value);
      case Prim::kExp:
      case Prim::kExp2: return padded(at_corners(value));
      case Prim::kLog:
      case Prim::kLog2:
      case Prim::kPow: return of(value[0]).low > 0 ? padded(at_corners(value)) : RealRange{};
      default: return is_rounding(primitive(prim)) ? at_corners(value) : RealRange{};
    }
  }

  /// For an operation that is monotonic in each operand, as rounding is.
  RealRange at_corners(const Value& value) {
    const RealRange a = of(value->operands.front());
    const RealRange b = of(value->operands.back());
    std::vector<double> corners;
    for (const double x : {a.low, a.high}) {
      for (const double y : {b.low, b.high}) corners.push_back(at(value->prim, {x, y}));
    }
    if (std::ranges::any_of(corners, [](double corner) { return std::isnan(corner); })) return {};
    const auto [low, high] = std::ranges::minmax(corners);
    return {low, high, a.is_static && b.is_static,
            (a.is_reproducible && b.is_reproducible) || low == high};
  }

  [[nodiscard]] double at(Prim prim, const std::vector<Scalar>& operands) const {
    return std::get<double>(evaluate(prim, operands, arithmetic_));
  }

  DType arithmetic_;
  std::unordered_map<Value, RealRange> known_;
};

/// Values are shared graphs, so following one without a limit could take exponential time.
constexpr int kDeepestProof = 6;

bool is_never_below_zero(const Value& value, int depth) {
  if (value.is(Kind::kConstant)) return std::get<double>(value->constant) >= 0;
  if (value.is(Prim::kAbs) || value.is(Prim::kSqrt) || value.is(Prim::kExp) ||
      value.is(Prim::kExp2) || (value.is(Prim::kMul) && value[0] == value[1])) {
    return true;
  }
  if (depth == kDeepestProof) return false;
  const auto holds = [&](std::size_t side) { return is_never_below_zero(value[side], depth + 1); };
  if (is_sum(value)) return holds(1);
  if (value.is(Prim::kAdd) || value.is(Prim::kMul)) return holds(0) && holds(1);
  return value.is(Prim::kSelect) && holds(1) && holds(2);
}

}  // namespace

bool is_never_below_zero(const Value& real) { return is_never_below_zero(real, 0); }

RealRange range_of(const Value& real, DType arithmetic) { return Ranges(arithmetic).of(real); }

}  // namespace og
