#include "jit/passes/merge_loops.h"

#include <algorithm>

#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

struct Pair {
  Value outer;
  Value inner;

  [[nodiscard]] Substitution joined_as(const Value& whole) const {
    return Substitution({{outer, int_value(0)}, {inner, whole}});
  }
  [[nodiscard]] bool is_joined_in(const Values& values) const {
    return joined_as(outer * extent_of(inner) + inner)(values) == values;
  }
  [[nodiscard]] Value new_loop(const Values& taken) const {
    return first_free_variable(extent_of(outer) * extent_of(inner), taken,
                               outer->label + '_' + inner->label);
  }
  [[nodiscard]] bool has(const Value& variable) const {
    return variable == outer || variable == inner;
  }
  /// Whether both loops move several indices that come from data, as a grid's axes move the row
  /// and the column of its samples. Those lie close for a square of points, but not for a strip.
  [[nodiscard]] bool steers(const Value& address) const {
    const auto is_steered = [&](const Linear::Term& term) {
      return term.value.depends_on_data() && term.value.depends_on(outer) &&
             term.value.depends_on(inner);
    };
    return std::ranges::count_if(Linear(address).terms, is_steered) > 1;
  }
};

Value merge_folds(const Value& node, const Pair& pair) {
  const bool over_both = node.is(Kind::kFold) && continues_fold(node, node[1]) &&
                         pair.has(node[0]) && pair.has(node[1][0]);
  if (!over_both || !pair.is_joined_in({node[1][1]})) return node;
  const Value whole = pair.new_loop(node.variables());
  return fold(node->combine, whole, pair.joined_as(whole)(node[1][1]));
}

std::optional<Nest> merge(const Nest& original, const Pair& pair) {
  Nest nest =
      map_values(original, rewriter([&](const Value& node) { return merge_folds(node, pair); }));
  bool still_folded = false;
  visit(nest.roots(),
        [&](const Value& node) { still_folded |= node.is(Kind::kFold) && pair.has(node[0]); });
  if (still_folded) return std::nullopt;

  for (const Store& store : nest.stores) {
    for (const Values* loops : {&store.owned, &store.scattered, &store.folded}) {
      if (contains(*loops, pair.outer) != contains(*loops, pair.inner)) return std::nullopt;
    }
  }
  Values uses = nest.roots();
  uses.erase(uses.begin(), uses.begin() + std::ssize(nest.loops()));
  for (const Value& loop : nest.loops()) uses.push_back(extent_of(loop));
  if (!pair.is_joined_in(uses)) return std::nullopt;

  Values others = nest.loops();
  std::erase_if(others, [&](const Value& loop) { return pair.has(loop); });
  const Value whole = pair.new_loop(others);
  return replace_loops(std::move(nest), {pair.inner, pair.outer}, {whole}, pair.joined_as(whole));
}

}  // namespace

Nest merge_loops(Nest nest) {
  Values loops;
  Values addresses;
  for (const Store& store : nest.stores) addresses.push_back(store.indices[0]);
  visit(nest.roots(), [&](const Value& node) {
    if (node.is(Kind::kIndex) && !is_dynamic(node)) loops.push_back(node);
    if (node.is(Kind::kLoad)) addresses.push_back(node[1]);
  });
  for (const Value& outer : loops) {
    for (const Value& inner : loops) {
      const Pair pair{outer, inner};
      // One address rules out most pairs, for much less than trying the whole nest.
      const auto sample =
          std::find_if(addresses.begin(), addresses.end(), [&](const Value& address) {
            return address.depends_on_any({outer, inner});
          });
      if (outer == inner || sample == addresses.end() || !pair.is_joined_in({*sample})) continue;
      const auto is_steered = [&](const Value& address) { return pair.steers(address); };
      if (std::ranges::any_of(addresses, is_steered)) continue;
      if (auto merged = merge(nest, pair)) return merge_loops(std::move(*merged));
    }
  }
  return nest;
}

}  // namespace og
