#include "jit/schedule/fuse.h"

#include <algorithm>
#include <unordered_set>

#include "jit/value/effort.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"

namespace og {
namespace {

constexpr std::size_t kMostMatchings = 24;

using Matching = Substitution::Bindings;

/// Ways to rename the loops of `b`, each to itself or to another of the same extent in either nest.
std::vector<Matching> matchings(const Nest& a, const Nest& b) {
  Values candidates = a.loops();
  for (const Value& loop : b.loops()) {
    if (!contains(candidates, loop)) candidates.push_back(loop);
  }
  std::vector<Matching> found(1);
  for (const Value& loop : b.loops()) {
    if (is_dynamic(loop)) continue;
    std::vector<Matching> longer;
    for (const Matching& matching : found) {
      for (const Value& candidate : candidates) {
        const bool taken = std::any_of(matching.begin(), matching.end(),
                                       [&](const auto& pair) { return pair.second == candidate; });
        if (taken || extent_of(candidate) != extent_of(loop) || longer.size() == kMostMatchings)
          continue;
        longer.emplace_back(matching).emplace_back(loop, candidate);
      }
    }
    found = std::move(longer);
  }
  return found;
}

}  // namespace

bool must_follow(const Nest& later, const Nest& earlier) {
  const auto disturbs = [](const Nest& writer, const Nest& other) {
    std::vector<BufferRef> touched = other.buffers_read();
    for (const Store& store : other.stores) touched.push_back(store.buffer);
    return std::ranges::any_of(writer.stores, [&](const Store& store) {
      return std::ranges::count(touched, store.buffer) != 0;
    });
  };
  return earlier.recurrence || earlier.stands_alone || later.stands_alone ||
         later.repeats != earlier.repeats || disturbs(earlier, later) || disturbs(later, earlier);
}

bool can_fuse(const Nest& a, const Nest& b) {
  if (!a.tiling || !b.tiling) return !a.tiling && !b.tiling;
  const TileAxes& first = a.tiling->axes;
  const TileAxes& second = b.tiling->axes;
  return a.tiling->instances == b.tiling->instances && first.row == second.row &&
         (!first.column || !second.column || first.column == second.column);
}

bool share_a_fold(const Nest& a, const Nest& b) {
  std::unordered_set<Value> folds;
  visit(a.roots(), [&](const Value& node) {
    if (is_fold(node)) folds.insert(node);
  });
  return !folds.empty() && std::ranges::any_of(b.stores, [&](const Store& store) {
    return holds_any(store.value, [&](const Value& node) { return folds.contains(node); });
  });
}

Nest fuse(const Nest& a, const Nest& b) {
  if (a.tiling) {
    Nest both = a.tiling->axes.column ? a : b;
    both.stores = a.stores;
    both.stores.insert(both.stores.end(), b.stores.begin(), b.stores.end());
    return both;
  }
  std::unordered_set<Value> computed;
  visit(a.roots(), [&](const Value& node) { computed.insert(node); });
  Nest best;
  std::pair<double, double> most_shared{-1, 0};
  for (const Matching& matching : matchings(a, b)) {
    Nest renamed;
    as_a_trial([&] { renamed = map_values(b, Substitution(matching)); });
    std::pair<double, double> shared;  // Loads, and other values.
    visit(renamed.roots(), [&](const Value& node) {
      if (computed.contains(node))
        (node.is(Kind::kLoad) ? shared.first : shared.second) += typical_count(node.variables());
    });
    if (shared <= most_shared) continue;
    most_shared = shared;
    best = std::move(renamed);
  }
  best.is_from_a_sweep |= a.is_from_a_sweep;
  best.stores.insert(best.stores.begin(), a.stores.begin(), a.stores.end());
  return best;
}

}  // namespace og
