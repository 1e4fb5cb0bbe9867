#include "jit/contraction/live_chunks.h"

#include <algorithm>
#include <set>

#include "jit/value/extraction.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

/// The code computes a bound as one expression, with nothing shared.
constexpr int kDeepestBound = 12;

/// For an int that is the same in each 16 rows, as those of live_ranges.h are.
std::optional<Value> limit_of_groups(const Value& value, bool upper, const Value& row,
                                     const RowRange& rows) {
  const std::unordered_map<Value, Value> one_group{
      {floor_divide(row, int_value(kSquare)), int_value(0)}};
  if (replacing(one_group)(value).depends_on(row)) return {};
  std::optional<Value> limit;
  for (int first = 0; first < rows.most; first += kSquare) {
    const Value own =
        Substitution({{row, minimum(rows.first + int_value(first), rows.last)}})(value);
    limit = !limit ? own : upper ? maximum(*limit, own) : minimum(*limit, own);
  }
  return limit;
}

/// What an int never exceeds in any of the rows or, without `upper`, never falls below.
std::optional<Value> limit_of(const Value& value, bool upper, const Value& row,
                              const RowRange& rows) {
  if (!value.depends_on(row)) return value;
  if (value == row) return upper ? rows.last : rows.first;
  const bool is_monotonic = value.is(Kind::kLinear) || value.is(Prim::kMin) ||
                            value.is(Prim::kMax) ||
                            (value.is(Prim::kFloorDiv) && int_constant(value[1]) > 0);
  if (!is_monotonic || value->bounds.is_unbounded())
    return limit_of_groups(value, upper, row, rows);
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

enum class InRows : std::uint8_t { kSome, kAll };

/// Narrows `positions` to those at which the condition can hold in some of the rows, or does in
/// all. False if it is no bound of the loop.
bool narrow(ChunkRange& positions, const Value& condition, InRows wanted, const Value& loop,
            const TileAxes& axes, const RowRange& rows) {
  if (!is_simple(condition) || (axes.column && condition.depends_on(*axes.column))) return false;
  const std::optional<Bound> found = as_bound(condition, loop);
  if (!found || found->bound.depends_on(loop)) return false;
  const std::optional<Value> limit =
      limit_of(found->bound, found->is_upper == (wanted == InRows::kSome), axes.row, rows);
  if (!limit) return false;
  // Clamped before anything is added, since data may give any int.
  const Value clamped = maximum(minimum(*limit, extent_of(loop)), int_value(-1));
  const Value next = clamped + int_value(condition.is(Prim::kLess) != found->is_upper ? 1 : 0);
  if (found->is_upper) {
    positions.end = minimum(positions.end, maximum(next, int_value(0)));
  } else {
    positions.first = maximum(positions.first, next);
  }
  return true;
}

}  // namespace

bool is_a_bound(const Value& condition, const Value& loop, const TileAxes& axes) {
  ChunkRange positions{int_value(0), extent_of(loop)};
  return narrow(positions, condition, InRows::kSome, loop, {axes.row, std::nullopt, 0},
                {int_value(0), int_value(0), 1});
}

ChunkRange live_chunks(const Values& guards, const Value& loop, int chunk, const TileAxes& axes,
                       const RowRange& rows) {
  std::optional<ChunkRange> all;
  for (const Value& guard : std::set(guards.begin(), guards.end())) {
    ChunkRange own{int_value(0), extent_of(loop)};
    for (const Value& condition : conjuncts(guard))
      narrow(own, condition, InRows::kSome, loop, axes, rows);
    all = all ? ChunkRange{minimum(all->first, own.first), maximum(all->end, own.end)} : own;
  }
  const Value last = extent_of(loop) - int_value(1);
  return {floor_divide(minimum(all->first, last), int_value(chunk)), ceil_divide(all->end, chunk)};
}

FullChunks full_chunks(const Values& guards, const Value& loop, int chunk, const TileAxes& axes,
                       const RowRange& rows) {
  ChunkRange positions{int_value(0), extent_of(loop)};
  Values conditions;
  for (const Value& guard : guards) {
    for (const Value& condition : conjuncts(guard)) {
      if (!contains(conditions, condition) &&
          narrow(positions, condition, InRows::kAll, loop, axes, rows))
        conditions.push_back(condition);
    }
  }
  return {{ceil_divide(positions.first, chunk), floor_divide(positions.end, int_value(chunk))},
          conditions};
}

}  // namespace og
