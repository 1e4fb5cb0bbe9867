#include "jit/contraction/live_chunks.h"

#include <algorithm>
#include <set>

#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// The code computes a bound as one expression, with nothing shared.
constexpr int kDeepestBound = 8;

/// What an int never exceeds in any of the rows or, without `upper`, never falls below.
std::optional<Value> limit_of(const Value& value, bool upper, const Value& row,
                              const RowRange& rows) {
  if (!value.depends_on(row)) return value;
  if (value == row) return upper ? rows.last : rows.first;
  const bool is_monotonic = value.is(Kind::kLinear) || value.is(Prim::kMin) ||
                            value.is(Prim::kMax) ||
                            (value.is(Prim::kFloorDiv) && int_constant(value[1]) > 0);
  if (!is_monotonic || value->bounds.is_unbounded()) return {};
  Values operands;
  for (const Value& operand : value->operands) {
    const bool falls = value.is(Kind::kLinear) && value->coefficients[operands.size()] < 0;
    const std::optional<Value> limit = limit_of(operand, upper != falls, row, rows);
    if (!limit) return {};
    operands.push_back(*limit);
  }
  return rebuild(value, std::move(operands));
}

bool is_simple(const Value& value, int depth = kDeepestBound) {
  if (value.is_static() || value.is(Kind::kIndex)) return true;
  return depth > 0 && value->type != Type::kReal && !value.is(Kind::kFold) && !value.has_checks() &&
         std::ranges::all_of(value->operands,
                             [&](const Value& operand) { return is_simple(operand, depth - 1); });
}

/// A condition as `loop < bound`, or with `is_upper` false, as `bound < loop`. It may allow
/// equality.
struct Bound {
  Value bound;
  bool is_upper;
};

std::optional<Bound> as_bound(const Value& condition, const Value& loop) {
  if (!condition.is(Prim::kLess) && !condition.is(Prim::kLessEqual)) return {};
  if (condition[0] == loop) return Bound{condition[1], true};
  if (condition[1] == loop) return Bound{condition[0], false};
  if (!is_zero(condition[0]) || condition[1]->bounds.is_unbounded()) return {};
  const std::int64_t slope = Linear(condition[1]).coefficient_of(loop);
  if (slope != 1 && slope != -1) return {};
  return Bound{loop - condition[1] * int_value(slope), slope < 0};
}

/// The positions of the loop, from `first` up to `end`, outside which the guard fails.
ChunkRange live_positions(const Value& guard, const Value& loop, const TileAxes& axes,
                          const RowRange& rows) {
  const Value& extent = extent_of(loop);
  ChunkRange live{int_value(0), extent};
  for (const Value& condition : conjuncts(guard)) {
    if (!is_simple(condition) || (axes.column && condition.depends_on(*axes.column))) continue;
    const std::optional<Bound> found = as_bound(condition, loop);
    if (!found || found->bound.depends_on(loop)) continue;
    const std::optional<Value> limit = limit_of(found->bound, found->is_upper, axes.row, rows);
    if (!limit) continue;
    // Clamped before anything is added, since data may give any int.
    const Value clamped = maximum(minimum(*limit, extent), int_value(-1));
    const Value next = clamped + int_value(condition.is(Prim::kLess) != found->is_upper ? 1 : 0);
    if (found->is_upper) {
      live.end = minimum(live.end, maximum(next, int_value(0)));
    } else {
      live.first = maximum(live.first, next);
    }
  }
  return live;
}

}  // namespace

ChunkRange live_chunks(const Values& guards, const Value& loop, int chunk, const TileAxes& axes,
                       const RowRange& rows) {
  std::optional<ChunkRange> all;
  for (const Value& guard : std::set(guards.begin(), guards.end())) {
    const ChunkRange own = live_positions(guard, loop, axes, rows);
    all = all ? ChunkRange{minimum(all->first, own.first), maximum(all->end, own.end)} : own;
  }
  const Value last = extent_of(loop) - int_value(1);
  return {floor_divide(minimum(all->first, last), int_value(chunk)), ceil_divide(all->end, chunk)};
}

}  // namespace og
