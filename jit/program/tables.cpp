#include "jit/program/tables.h"

#include <algorithm>

#include "jit/program/table_list.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A fold as a table over its variables, which are renumbered so that it is known again in a nest
/// that numbers them otherwise.
struct Table {
  Values indices;
  Values axes;
  Value entry;
};

bool is_shorter(const Value& a, const Value& b) {
  return typical(extent_of(a)) < typical(extent_of(b));
}

Table table_over(const Values& indices, const Value& folded) {
  Values axes;
  Substitution::Bindings renumbered;
  for (const Value& index : indices) {
    axes.push_back(first_free_variable(extent_of(index), axes, index->label));
    renumbered.emplace_back(index, axes.back());
  }
  return {indices, axes, Substitution(renumbered)(folded)};
}

/// The longest axis is innermost.
Table table_of(const Value& folded) {
  Values indices = folded.variables();
  std::ranges::stable_sort(indices, is_shorter);
  return table_over(indices, folded);
}

/// Axes of one length may stand in any order, as in a square matrix and its transpose.
std::optional<Table> find_table(const Value& folded,
                                const std::function<bool(const Value& entry)>& is_wanted) {
  constexpr std::size_t kMostPermuted = 4;
  Values indices = folded.variables();
  do {
    if (!std::ranges::is_sorted(indices, is_shorter)) continue;
    if (Table table = table_over(indices, folded); is_wanted(table.entry)) return table;
  } while (indices.size() <= kMostPermuted &&
           std::next_permutation(indices.begin(), indices.end()));
  Table table = table_of(folded);
  return is_wanted(table.entry) ? std::optional(std::move(table)) : std::nullopt;
}

/// The axis along which the fold's sources are consecutive, if it is long enough to fill a sector.
std::optional<std::size_t> axis_along_memory(const Table& table) {
  constexpr double kSector = 8;
  for (const auto& [buffer, indices] : reads_in({table.entry})) {
    const Linear address(address_of(*buffer, indices));
    for (std::size_t axis = 0; axis < table.axes.size(); ++axis) {
      if (address.coefficient_of(table.axes[axis]) == 1 &&
          typical(extent_of(table.axes[axis])) >= kSector)
        return axis;
    }
  }
  return std::nullopt;
}

bool has_fixed_shape(const Value& folded) {
  return std::ranges::none_of(folded.variables(), is_dynamic);
}

}  // namespace

bool share_a_table(const Value& a, const Value& b) {
  const Value wanted = table_of(a).entry;
  return find_table(b, [&](const Value& entry) { return entry == wanted; }).has_value();
}

bool Tables::holds(const Value& folded) const {
  return !stored_.empty() && has_fixed_shape(folded) &&
         find_table(folded, [&](const Value& entry) { return stored_.contains(entry); });
}

bool Tables::can_take(const Value& folded) const {
  return has_fixed_shape(folded) &&
         scratch_.has_room(folded->type, typical_count(folded.variables()));
}

Value Tables::read(const Value& folded) {
  const auto known =
      find_table(folded, [&](const Value& entry) { return stored_.contains(entry); });
  const Table table = known ? *known : table_of(folded);
  if (!known) {
    const Scratch::Use use{.name = folded->label.empty() ? "total" : folded->label,
                           .purpose = purpose_};
    const BufferRef buffer =
        scratch_.allocate(use, folded->type, extents_of(table.axes), axis_along_memory(table));
    append_({{covering_store(buffer, table.axes, table.entry)}});
    stored_.emplace(table.entry, buffer);
  }
  Value value = element(stored_.at(table.entry), table.indices);
  if (folded->type != Type::kInt) return value;
  // Reading an index back must not lose its range, or loops and reads would lose their proofs.
  return maximum(minimum(value, int_value(folded->bounds.high)), int_value(folded->bounds.low));
}

}  // namespace og
