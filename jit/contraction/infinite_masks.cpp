#include "jit/contraction/infinite_masks.h"

#include <algorithm>
#include <cmath>

#include "jit/contraction/sweeps.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Terms are shared graphs, so following one without a limit could take exponential time.
constexpr int kMostSteps = 500;

bool is_minus_infinity(const Value& value) {
  return value->type == Type::kReal && value == identity(Combine::kMax, Type::kReal).value;
}

bool is_any_of(const Value& value, std::initializer_list<Prim> prims) {
  return std::ranges::any_of(prims, [&](Prim prim) { return value.is(prim); });
}

class Prover {
 public:
  explicit Prover(const TileAxes& axes) : axes_(axes) {}

  bool is_nothing(const Value& value) {
    if (++steps_ > kMostSteps || is_zero(value)) return is_zero(value);
    if (is_any_of(value, {Prim::kExp, Prim::kSigmoid})) return is_lowest(value[0]);
    if (value.is(Prim::kNeg)) return is_nothing(value[0]);
    if (value.is(Prim::kSelect)) return is_nothing(value[1]) && is_nothing(value[2]);
    if (is_any_of(value, {Prim::kAdd, Prim::kSub}))
      return is_nothing(value[0]) && is_nothing(value[1]);
    if (value.is(Prim::kDiv) && !axes_.spans(value[1]))
      return is_nothing(value[0]) && is_finite(simplified(Prim::kDiv, {constant(1.0), value[1]}));
    if (!value.is(Prim::kMul)) return false;
    return is_nothing(value[0]) ? is_finite(value[1]) : is_nothing(value[1]) && is_finite(value[0]);
  }

  bool is_lowest(const Value& value) {
    if (++steps_ > kMostSteps || is_minus_infinity(value)) return is_minus_infinity(value);
    if (value.is(Prim::kSub)) return is_lowest(value[0]) && is_finite(value[1]);
    const auto is_positive = [](const Value& factor) {
      return factor.is(Kind::kConstant) && std::get<double>(factor->constant) > 0;
    };
    for (std::size_t side = 0; is_any_of(value, {Prim::kAdd, Prim::kMul}) && side < 2; ++side) {
      const Value& other = value[1 - side];
      if (is_lowest(value[side]))
        return (value.is(Prim::kAdd) || is_positive(other)) && is_finite(other);
    }
    return false;
  }

  Values assumed_finite;

 private:
  bool is_finite(const Value& value) {
    if (value->type != Type::kReal || value.is(Prim::kToReal)) return true;
    if (value.is(Kind::kConstant)) return std::isfinite(std::get<double>(value->constant));
    if (++steps_ > kMostSteps) return false;
    const bool has_folds = holds_any(value, is_fold);
    if (has_folds && !value.depends_on(*axes_.column)) return true;
    if (!has_folds && (!axes_.spans(value) || value.is(Kind::kElement))) {
      if (!contains(assumed_finite, value)) assumed_finite.push_back(value);
      return true;
    }
    using enum Prim;
    return (is_sum(value) || is_any_of(value, {kAdd, kSub, kMul, kNeg, kSelect, kTanh})) &&
           std::ranges::all_of(value->operands, [&](const Value& each) { return is_finite(each); });
  }

  const TileAxes& axes_;
  int steps_ = 0;
};

}  // namespace

Values masks_by_infinity(const Value& term) {
  Values masks;
  descend({term}, [&](const Value& node) {
    if (node.is(Prim::kSelect) && (is_minus_infinity(node[1]) || is_minus_infinity(node[2]))) {
      const Value mask = is_minus_infinity(node[2]) ? node[0] : !node[0];
      if (!contains(masks, mask)) masks.push_back(mask);
    }
    return !node.is(Kind::kFold);
  });
  return masks;
}

std::optional<Values> vanishes_without(const Value& mask, const Value& term, Combine combine,
                                       const TileAxes& axes) {
  // A fold in the term may run over the same variable, and has masks of its own.
  const Value masked = Extraction([&](const Value& node) -> std::optional<Value> {
    if (node == mask || node == !mask) return constant(node != mask);
    return node.is(Kind::kFold) ? std::optional(node) : std::nullopt;
  })(term);
  Prover prover(axes);
  const bool vanishes = combine == Combine::kAdd
                            ? prover.is_nothing(masked)
                            : combine == Combine::kMax && prover.is_lowest(masked);
  return vanishes ? std::optional(prover.assumed_finite) : std::nullopt;
}

}  // namespace og
