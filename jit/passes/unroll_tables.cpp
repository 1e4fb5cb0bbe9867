#include "jit/passes/unroll_tables.h"

#include <algorithm>

#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr std::int64_t kLongestTable = 32;
/// Of a stride, each of which has taps of its own.
constexpr std::int64_t kMostPhases = 4;
/// Of the values in all the copies of one loop, so that nested tables do not multiply without end.
constexpr std::int64_t kMostValues = 4096;

/// Whether a short loop alone decides it, so that it is a constant in each copy of that loop.
bool is_an_entry_test(const Value& node) {
  const bool tells_phases = node.is(Prim::kFloorDiv) || node.is(Prim::kMod);
  if (!(tells_phases || node.is(Prim::kEqual)) || node.depends_on_data()) return false;
  const Values loops = node.variables();
  const auto trips = loops.size() == 1 ? int_constant(extent_of(loops[0])) : std::nullopt;
  // A choice between two, as of a sample's corners, is better left to the placement.
  return trips && (tells_phases ? *trips <= kMostPhases : *trips > 2 && *trips <= kLongestTable);
}

/// `roots` are all that the loop runs.
bool picks_entries(const Value& loop, const Values& roots) {
  bool picks = false;
  std::int64_t values = 0;
  visit(roots, [&](const Value& node) {
    if (!node.depends_on(loop)) return;
    ++values;
    picks |= is_an_entry_test(node);
  });
  return picks && values * (loop->bounds.high + 1) <= kMostValues;
}

Substitution at_trip(const Value& loop, std::int64_t trip) {
  return Substitution({{loop, int_value(trip)}});
}

Value unrolled(Combine how, const Value& loop, const Partial& term) {
  Partial total = term.map(at_trip(loop, 0));
  for (std::int64_t trip = 1; trip <= loop->bounds.high; ++trip)
    total = accumulate(how, total, term.map(at_trip(loop, trip)), false);
  return total.result();
}

Value unroll_fold(const Value& node) {
  if (!node.is(Kind::kFold) || !picks_entries(node[0], node->operands)) return node;
  return unrolled(node->combine, node[0], partial_of(node->combine, node->operands));
}

void unroll_folded_loops(Store& store) {
  for (std::size_t i = store.folded.size(); i-- > 0;) {
    const Value loop = store.folded[i];
    const bool is_innermost = i + 1 == store.folded.size();
    const auto is_bounded_by_it = [&](const Value& other) {
      return extent_of(other).depends_on(loop);
    };
    if ((is_in_order(store.combine) && !is_innermost) ||
        std::ranges::any_of(store.folded, is_bounded_by_it) || !picks_entries(loop, {store.value}))
      continue;
    store.value = unrolled(store.combine, loop, {store.value});
    store.folded.erase(store.folded.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

/// The channels of a scatter are better off as the lanes of one atomic.
bool are_channels(const Value& loop, const Store& store) {
  return store.accumulates && contains(store.owned, loop) && store.indices.back() == loop;
}

Nest unroll_placing_loops(Nest nest) {
  for (const Value& loop : joined(nest.stores[0].owned, nest.stores[0].scattered)) {
    const auto places = [&](const Store& store) {
      return contains(joined(store.owned, store.scattered), loop) && !are_channels(loop, store);
    };
    if (!std::ranges::all_of(nest.stores, places) || !picks_entries(loop, nest.roots())) continue;
    std::vector<Store> copies;
    for (std::int64_t trip = 0; trip <= loop->bounds.high; ++trip) {
      for (Store& copy : replace_loops(nest, {loop}, {}, at_trip(loop, trip)).stores)
        copies.push_back(std::move(copy));
    }
    nest.stores = std::move(copies);
  }
  return nest;
}

}  // namespace

Program unroll_tables(Program program, Alternatives& alternatives) {
  const auto unroll_folds = rewriter(unroll_fold);
  const auto has_table = [](const Nest& nest) {
    bool found = false;
    visit(nest.roots(), [&](const Value& node) { found |= is_an_entry_test(node); });
    return found;
  };
  for (Nest& nest : program.nests) {
    if (nest.has_fixed_loops() || !has_table(nest) ||
        !alternatives.takes(Alternative::kUnrollTables))
      continue;
    nest = map_values(std::move(nest), unroll_folds);
    for (Store& store : nest.stores) unroll_folded_loops(store);
    if (!nest.adds_in_blocks && !nest.is_from_a_sweep) nest = unroll_placing_loops(std::move(nest));
  }
  return program;
}

}  // namespace og
