#include "jit/optimize/tables.h"

#include <algorithm>

#include "jit/optimize/define.h"
#include "jit/optimize/estimate.h"
#include "jit/optimize/fold.h"
#include "jit/optimize/simplify.h"

namespace og {
namespace {

/// A fold as a table over its variables, which are renumbered so that it is known again in a nest
/// that numbers them otherwise.
struct Table {
  Values indices;
  Values axes;
  Value entry;
};

Table table_of(const Value& folded) {
  Values indices = folded.variables();
  std::stable_sort(indices.begin(), indices.end(), [](const Value& a, const Value& b) {
    return typical(extent_of(a)) < typical(extent_of(b));
  });
  Values axes;
  Substitution::Bindings renumbered;
  for (const Value& index : indices) {
    axes.push_back(first_free_variable(extent_of(index), axes, index->label));
    renumbered.emplace_back(index, axes.back());
  }
  return {indices, axes, Substitution(renumbered)(folded)};
}

bool has_fixed_shape(const Value& folded) {
  return std::ranges::none_of(folded.variables(), is_dynamic);
}

}  // namespace

bool share_a_table(const Value& a, const Value& b) {
  return table_of(a).entry == table_of(b).entry;
}

bool Tables::holds(const Value& folded) const {
  return !stored_.empty() && has_fixed_shape(folded) && stored_.contains(table_of(folded).entry);
}

bool Tables::can_take(const Value& folded) const {
  return has_fixed_shape(folded) &&
         scratch_.has_room(folded->type, typical_count(folded.variables()));
}

Value Tables::read(const Value& folded) {
  const Table table = table_of(folded);
  if (!stored_.contains(table.entry)) {
    const Scratch::Use use{.name = folded->label.empty() ? "total" : folded->label,
                           .purpose = purpose_};
    const BufferRef buffer = scratch_.allocate(use, folded->type, extents_of(table.axes));
    append_({{covering_store(buffer, table.axes, table.entry)}});
    stored_.emplace(table.entry, buffer);
  }
  Value value = element(stored_.at(table.entry), table.indices);
  if (folded->type != Type::kInt) return value;
  // Reading an index back must not lose its range, or loops and reads would lose their proofs.
  return maximum(minimum(value, int_value(folded->bounds.high)), int_value(folded->bounds.low));
}

}  // namespace og
