#include "jit/ordered/skew.h"

#include <algorithm>

#include "jit/ordered/accesses.h"
#include "jit/ordered/settle_parts.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Shorter diagonals do not pay for a barrier each.
constexpr double kShortestDiagonal = 8;

/// How many steps of `step` after `a` the access `b` reaches the same element, if that is constant.
std::optional<std::int64_t> lag(const Values& a, const Values& b, const Value& step,
                                const Value& other) {
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    const auto gap = int_constant(a[axis] - b[axis]);
    if (gap && determines({a[axis]}, step, {other}) &&
        std::ranges::none_of(Linear(a[axis]).terms, [&](const Linear::Term& term) {
          return term.value.is(Kind::kIndex) && term.value->loop < kLowLoops;
        })) {
      return *gap * Linear(a[axis]).coefficient_of(step);
    }
  }
  return {};
}

/// Whether each element that is read was written in the same row or above, and in the same column
/// or to the left.
bool has_independent_diagonals(const Sweep& rows, const Sweep& columns) {
  const Values roots = roots_of(columns.body);
  for (const BufferRef& buffer : buffers_written(columns.body)) {
    if (std::ranges::count(rows.sums, buffer) == 0 || !product_of(buffer->shape).is_static())
      return false;
    for (const Values& read : reads_of(buffer, roots)) {
      for (const Values& write : writes_of(buffer, columns.body)) {
        if (lag(write, read, rows.step, columns.step) < 0 ||
            lag(write, read, columns.step, rows.step) < 0) {
          return false;
        }
      }
    }
  }
  return true;
}

void skew(Sweep& rows, Recurrence& recurrence, Scratch& scratch) {
  const auto* columns = rows.body.size() == 1 ? std::get_if<Sweep>(&rows.body[0].node) : nullptr;
  if (columns == nullptr || rows.stop || columns->stop || !rows.first_values.empty() ||
      !columns->sums.empty() || extent_of(columns->step).depends_on(rows.step)) {
    return;
  }
  const auto is_plain = [](const Work& work) {
    const auto* store = std::get_if<Store>(&work.node);
    return store != nullptr && std::ranges::none_of(store->loops(), is_dynamic);
  };
  const Value height = extent_of(rows.step);
  const Value width = extent_of(columns->step);
  const std::optional<Value> tallest = static_bound(height);
  if (!tallest || !static_bound(width) || typical(*tallest) < kShortestDiagonal ||
      reads_any(width, buffers_written(rows.body)) ||
      !std::ranges::all_of(columns->body, is_plain) || !has_independent_diagonals(rows, *columns)) {
    return;
  }
  std::erase_if(rows.sums, [&](const BufferRef& sum) { return set_if_covered(sum, recurrence); });
  const Value length = height + width - int_value(1);
  const Value diagonal = new_loop(scratch, maximum(length, int_value(0)), "diagonal");
  const Value row = new_loop(scratch, *tallest, rows.step->label);
  const Value valid = less(row, height) & within(diagonal - row, width);
  Body body = map_values(columns->body,
                         Substitution({{rows.step, row}, {columns->step, diagonal - row}}, valid));
  visit_work<Store>(body, [&](Store& store) {
    const bool owns = determines(store.indices, row, store.loops());
    Values& loops = owns ? store.owned : store.scattered;
    loops.insert(loops.begin(), row);
    store.guard = store.guard & valid;
  });
  rows = {.step = diagonal,
          .body = std::move(body),
          .length = length,
          .steps_run = extent_of(diagonal),
          .sums = rows.sums};
}

}  // namespace

Program skew_lattices(Program program, double enough_instances) {
  for_each_recurrence(program, [&](Recurrence& recurrence) {
    if (typical_count(recurrence.instances) >= enough_instances) return;
    visit_work<Sweep>(recurrence.body,
                      [&](Sweep& sweep) { skew(sweep, recurrence, program.scratch); });
  });
  return program;
}

}  // namespace og
