#include "jit/contraction/online_softmax.h"

#include <limits>

#include "jit/contraction/sweeps.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

bool is_maximum(const Value& value) {
  return value.is(Kind::kFold) && value->combine == Combine::kMax;
}

class Shifter {
 public:
  explicit Shifter(const TileAxes& axes)
      : axes_(axes), shifted_([this](const Value& node) { return shifted_fold(node); }) {}

  std::optional<Value> run(const Value& value) && {
    const Value result = shifted_(value);
    return found_ && !failed_ ? std::optional(result) : std::nullopt;
  }

 private:
  /// The folds for each row that a part of a term holds, however deep.
  [[nodiscard]] Values rows_in(const Value& part) const {
    Values rows;
    visit({part}, [&](const Value& node) {
      if (how_swept(node, {axes_.row, std::nullopt, axes_.shortest_sweep}) == Swept::kRow)
        rows.push_back(node);
    });
    return rows;
  }

  /// The one factor of `term` that holds such folds, if there is just one.
  [[nodiscard]] std::optional<Value> factor_with_rows(const Value& term) const {
    if (!term.is(Prim::kMul) && !term.is(Prim::kNeg)) return term;
    const bool in_first = !rows_in(term[0]).empty();
    if (term.is(Prim::kMul) && in_first == !rows_in(term[1]).empty()) return {};
    return factor_with_rows(term[in_first ? 0 : 1]);
  }

  std::optional<Value> shifted_fold(const Value& node) {
    if (!node.is(Kind::kFold)) return std::nullopt;
    if (rows_in(node[1]).empty()) return node;
    const bool is_swept_sum = is_sum(node) && how_swept(node, axes_) != Swept::kNot;
    const std::optional<Value> result = is_swept_sum ? shifted_sum(node) : std::nullopt;
    (result ? found_ : failed_) = true;
    return result.value_or(node);
  }

  std::optional<Value> shifted_sum(const Value& sum) {
    const Value& loop = sum[0];
    const auto [guard, term] = peel_guards(Combine::kAdd, sum[1]);
    const std::optional<Value> weight = factor_with_rows(term);
    if (!weight || !weight->is(Prim::kExp) || !(*weight)[0].is(Prim::kSub)) return {};
    const Value score = (*weight)[0][0];
    const Value given = (*weight)[0][1];
    const Value top = fold(Combine::kMax, loop, filtered(Combine::kMax, guard, {score}).value);
    if (given.depends_on(loop) || (axes_.spans(sum) && axes_.spans(given)) ||
        !rows_in(top[1]).empty() || !contains(rows_in(given), top)) {
      return {};
    }
    if (given == top) return sum;

    const Value shift = shifted_(given);
    const Value is_finite =
        less(simplified(Prim::kAbs, {top}), constant(std::numeric_limits<double>::infinity()));
    const std::unordered_map<Value, Value> weights{
        {*weight, simplified(Prim::kExp, {score - select(is_finite, top, shift)})}};
    return select(is_finite, simplified(Prim::kExp, {top - shift}), constant(1.0)) *
           fold(Combine::kAdd, loop, replacing(weights)(sum[1]));
  }

  const TileAxes& axes_;
  Extraction shifted_;
  bool found_ = false;
  bool failed_ = false;
};

}  // namespace

std::optional<Value> with_online_softmax(const Value& value, const TileAxes& axes) {
  return Shifter(axes).run(value);
}

std::optional<Value> maximum_behind(const Value& value) {
  if (is_maximum(value)) return value;
  return value.is(Prim::kSelect) && is_maximum(value[1]) ? std::optional(value[1]) : std::nullopt;
}

}  // namespace og
