#include "jit/contraction/choose_axes.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "jit/contraction/arrange.h"
#include "jit/contraction/loops.h"
#include "jit/contraction/sweeps.h"
#include "jit/program/program.h"
#include "jit/value/effort.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"

namespace og {
namespace {

/// Each choice rewrites the whole value, which a long op could not afford.
constexpr int kMostValues = 2000;

/// Those that move with one of `loops`, and not with a fold's own use of the same variable.
std::set<Value> reads_along(const Value& value, const Values& loops) {
  std::set<Value> reads;
  descend({value}, [&](const Value& node) {
    if (!node.depends_on_any(loops)) return false;
    if (node.is(Kind::kElement)) reads.insert(node);
    return true;
  });
  return reads;
}

/// Whether a fold uses each element of one tensor with many of another. Most ops fail this test,
/// and so cost no more time.
bool reuses_a_read(const FoldChain& chain, const LeastExtents& least) {
  const auto points_beyond = [&](const Value& read, const Values& others) {
    Values own = read.variables();
    std::erase_if(own, [&](const Value& loop) { return contains(others, loop); });
    return typical_count(own);
  };
  const std::set<Value> reads = reads_along(chain.term, chain.variables);
  return typical_count(chain.variables) >= least.terms &&
         std::ranges::any_of(reads, [&](const Value& reused) {
           return points_beyond(reused, chain.variables) >= least.columns &&
                  std::ranges::any_of(reads, [&](const Value& other) {
                    return points_beyond(other, joined(reused.variables(), chain.variables)) >=
                           least.columns;
                  });
         });
}

bool may_have_a_contraction(const Value& value, const LeastExtents& least) {
  int values = 0;
  Values folds;
  visit({value}, [&](const Value& node) {
    ++values;
    if (may_be_swept(node)) folds.push_back(node);
  });
  return values <= kMostValues && std::ranges::any_of(folds, [&](const Value& folded) {
           return reuses_a_read(chain_of(folded), least);
         });
}

/// Each loop alone, and then together those that move the same reads of the folds.
std::vector<Values> groups_of(const Values& loops, const Value& value) {
  Values folded;
  visit({value}, [&](const Value& node) {
    if (node.is(Kind::kFold)) folded.push_back(node[0]);
  });
  std::vector<Values> groups;
  std::map<std::set<Value>, Values> by_reads;
  for (const Value& loop : loops) {
    groups.push_back({loop});
    std::set<Value> reads = reads_along(value, {loop});
    std::erase_if(reads, [&](const Value& read) { return !read.depends_on_any(folded); });
    by_reads[reads].push_back(loop);
  }
  for (const auto& [reads, group] : by_reads) {
    if (group.size() > 1) groups.push_back(group);
  }
  return groups;
}

TiledStore with_axes(const Store& store, const Values& rows, const Values& columns,
                     double least_terms) {
  Values loops;
  Substitution::Bindings digits;
  const auto new_loop = [&](const Values& group) {
    const MergedLoops merged = merge(group, loops);
    digits.insert(digits.end(), merged.digits.begin(), merged.digits.end());
    return loops.emplace_back(merged.whole);
  };
  for (const Value& loop : store.owned) {
    if (!contains(rows, loop) && !contains(columns, loop)) new_loop({loop});
  }
  Tiling tiling{loops, {new_loop(rows), std::nullopt, least_terms}};
  if (!columns.empty()) tiling.axes.column = new_loop(columns);
  Substitution renamed(digits);
  return {{.buffer = store.buffer,
           .indices = renamed(store.indices),
           .value = renamed(store.total()),
           .owned = loops},
          std::move(tiling)};
}

/// Higher is better: few terms left to plain loops, little work in the sweeps, right factors that
/// can be copied as they are, tiles that are full, and columns that are neighbours in the result.
using Merit = std::tuple<double, double, bool, double, bool>;

std::optional<Merit> merit_of(const TiledStore& tiled, const Values& columns,
                              const Store& original) {
  constexpr double kTallestTile = 256;
  constexpr double kWidestTile = 128;
  const TileAxes& axes = tiled.tiling.axes;
  const Value value = arrange(tiled.store.value, axes, false);
  const FoldWork work = work_of_folds(value, axes);
  if (work.swept == 0) return {};
  const auto is_computed = [&](const Value& folded) {
    const auto factors = factors_of(folded, axes);
    return factors && !read_behind(factors->right);
  };
  const double area = std::min(typical(extent_of(axes.row)), kTallestTile) *
                      std::min(typical_count(columns), kWidestTile);
  const bool follows_result =
      !columns.empty() && !original.indices.empty() &&
      Linear(address_of(*original.buffer, original.indices)).coefficient_of(columns.back()) == 1;
  return Merit(-work.plain, -work.swept,
               std::ranges::none_of(swept_tiles({value}, axes), is_computed), area, follows_result);
}

}  // namespace

std::optional<TiledStore> choose_axes(const Store& store, const LeastExtents& least) {
  if (!may_have_a_contraction(store.total(), least)) return {};
  std::vector<Values> groups = groups_of(store.owned, store.total());
  groups.emplace_back();
  std::optional<TiledStore> best;
  std::optional<Merit> highest;
  for (const Values& rows : groups) {
    for (const Values& columns : groups) {
      if (typical_count(rows) < least.rows ||
          (!columns.empty() && typical_count(columns) < least.columns) ||
          std::ranges::find_first_of(rows, columns) != rows.end()) {
        continue;
      }
      as_a_trial([&] {
        TiledStore tiled = with_axes(store, rows, columns, least.terms);
        const auto merit = merit_of(tiled, columns, store);
        if (merit <= highest) return;
        highest = merit;
        best = std::move(tiled);
      });
    }
  }
  return best;
}

}  // namespace og
