#include "jit/contraction/live_ranges.h"

#include <algorithm>
#include <limits>

#include "jit/contraction/infinite_masks.h"
#include "jit/contraction/live_chunks.h"
#include "jit/contraction/sweeps.h"
#include "jit/program/table_list.h"
#include "jit/value/estimate.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A mask that looks up each position's segment keeps the pairs within one, which are that share of
/// all pairs.
double share_left_by(const Value& mask, double otherwise) {
  const auto is_a_segment = [](const Value& node) {
    return node->buffer && node->buffer->holds == Buffer::Holds::kRisingIndices;
  };
  for (const auto& [buffer, indices] : reads_in({mask})) {
    if (!indices.empty() && holds_any(indices.back(), is_a_segment))
      return std::min(otherwise, 1 / std::max(typical(buffer->shape.back()), 1.0));
  }
  return otherwise;
}

/// Of a read, it tests the whole tensor, so that all the sweeps of an op share one test.
Value is_anywhere_not_finite(const Value& operand) {
  const Value each = operand.is(Kind::kElement)
                         ? element(operand->buffer, variables_over(operand->buffer->shape))
                         : operand;
  const Value infinity = constant(std::numeric_limits<double>::infinity());
  return fold_over(Combine::kOr, each.variables(), !less(simplified(Prim::kAbs, {each}), infinity))
      .labelled("is_not_finite");
}

class RangeFinder {
 public:
  RangeFinder(Tiling& tiling, double shortest, Tables& tables)
      : tiling_(tiling),
        axes_(tiling.axes),
        shortest_(shortest),
        tables_(tables),
        bounded_([this](const Value& node) { return bounded(node); }) {}

  Value operator()(const Value& value) { return bounded_(value); }

 private:
  std::optional<Value> bounded(const Value& node) {
    if (!node.is(Kind::kFold)) return std::nullopt;
    const Value& loop = node[0];
    const TileAxes inside = axes_.along(loop);
    if (how_swept(node, axes_) == Swept::kNot || typical(extent_of(loop)) < shortest_ ||
        swept_tiles({node[1]}, inside).empty())
      return node;
    // Its running maximum must come out as it does elsewhere.
    const Value whole = bounded_(node[1]);
    Value unchanged = rebuild(node, {loop, whole});
    if (whole.has_checks()) return unchanged;

    const auto [guard, term] = peel_guards(node->combine, whole);
    const auto is_usable = [&](const Value& condition) {
      return condition.depends_on(loop) &&
             !(axes_.column && *axes_.column != loop && condition.depends_on(*axes_.column)) &&
             !holds_any(condition, is_fold);
    };
    Values conditions = conjuncts(guard);
    std::erase_if(conditions, std::not_fn(is_usable));
    const bool hides_bounds = std::ranges::any_of(conditions, [&](const Value& condition) {
      return inside.spans(condition) && !is_a_bound(condition, loop, axes_);
    });
    Values operands;
    bool has_infinities = false;
    for (const Value& mask : masks_by_infinity(term)) {
      const std::optional<Values> finite =
          is_usable(mask) ? vanishes_without(mask, term, node->combine, inside) : std::nullopt;
      if (!finite) continue;
      conditions.push_back(mask);
      operands = joined(std::move(operands), *finite);
      has_infinities = true;
    }
    if (!hides_bounds && !has_infinities) return unchanged;
    // The conditions that were left out might take a row's other terms.
    if (has_infinities && !std::ranges::all_of(conjuncts(guard), [&](const Value& each) {
          return is_usable(each) || !each.depends_on(loop);
        }))
      return unchanged;

    const std::optional<Value> is_live =
        live_range(all_of(conditions), loop, has_infinities, operands);
    if (!is_live) return unchanged;
    return rebuild(node, {loop, filtered(node->combine, *is_live & guard, {term}).value});
  }

  std::optional<Value> live_range(const Value& mask, const Value& loop, bool needs_a_term,
                                  const Values& operands) {
    const Value& length = extent_of(loop);
    const Value zero = int_value(0);
    Values taken = joined(mask.variables(), {loop, axes_.row});
    const Value group = taken.emplace_back(
        first_free_variable(ceil_divide(extent_of(axes_.row), kSquare), taken, "rows"));
    const Value member = first_free_variable(int_value(kSquare), taken, "row");
    const Value row =
        minimum(group * int_value(kSquare) + member, extent_of(axes_.row) - int_value(1));
    const Value holds = Substitution({{axes_.row, row}})(mask);

    Value first = fold(Combine::kMin, loop, select(holds, loop, length));
    Value end = fold(Combine::kMax, loop, only_if(holds, loop + int_value(1)));
    if (needs_a_term) {
      first = only_if(less(first, length), first);
      end = select(less(zero, end), end, length);
    }
    first = fold(Combine::kMin, member, first).labelled("first_term");
    end = fold(Combine::kMax, member, end).labelled("end_of_terms");
    if (!tables_.can_take(first) || !tables_.can_take(end)) return {};

    Values finite;
    for (const Value& operand : operands) {
      const Value fails = is_anywhere_not_finite(operand);
      if (!tables_.can_take(fails)) return {};
      finite.push_back(!(fails.is(Kind::kFold) ? tables_.read(fails) : fails));
    }
    tiling_.live_share = share_left_by(mask, tiling_.live_share);
    Substitution of_row({{group, floor_divide(axes_.row, int_value(kSquare))}});
    const auto stored = [&](const Value& bound) {
      return maximum(minimum(of_row(tables_.read(bound)), length), zero);
    };
    const Value from = only_if(all_of(finite), stored(first));
    const Value to = select(all_of(finite), stored(end), length);
    return less(loop, to) & !less(loop, from);
  }

  Tiling& tiling_;
  const TileAxes& axes_;
  double shortest_;
  Tables& tables_;
  Extraction bounded_;
};

}  // namespace

Value with_live_ranges(const Value& value, Tiling& tiling, double shortest, Tables& tables) {
  return RangeFinder(tiling, shortest, tables)(value);
}

}  // namespace og
