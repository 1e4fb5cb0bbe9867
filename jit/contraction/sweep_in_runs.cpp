#include "jit/contraction/sweep_in_runs.h"

#include <algorithm>
#include <cmath>

#include "jit/contraction/sweeps.h"
#include "jit/passes/runs.h"
#include "jit/value/estimate.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Of a typical block.
constexpr double kRows = 64;
constexpr double kColumns = 128;

/// A thread adds a sweep's terms one after the other, or 16 at a time if they are products. Longer
/// runs than these would lose too much to rounding.
constexpr double kLongestRunOfPairs = 2048;
constexpr double kLongestRun = 1 << 17;
constexpr double kShortestRun = 256;

double blocks_of(const Tiling& tiling) {
  const auto& [row, column, shortest_sweep] = tiling.axes;
  return typical_count(tiling.instances) * std::ceil(typical(extent_of(row)) / kRows) *
         (column ? std::ceil(typical(extent_of(*column)) / kColumns) : 1);
}

/// Whether a sweep of the nest, however deep, is one of pairs.
bool sweeps_pairs(const Value& value, const TileAxes& axes) {
  return std::ranges::any_of(swept_folds({value}, axes), [&](const Value& folded) {
    return how_swept(folded, axes) == Swept::kPairs ||
           sweeps_pairs(folded[1], axes.along(folded[0]));
  });
}

double run_length(const TiledStore& tiled, double terms, const ContractionPolicy& policy) {
  if (policy.seed && *policy.seed % 2 == 0) return 2 * kSquare;
  const double blocks = blocks_of(tiled.tiling);
  const double longest =
      sweeps_pairs(tiled.store.value, tiled.tiling.axes) ? kLongestRunOfPairs : kLongestRun;
  const double runs = blocks < policy.processors ? 4 * policy.processors / blocks : 1;
  return std::clamp(terms / runs, kShortestRun, longest);
}

/// Longer ones than are wanted, if scratch has no room for their results.
std::optional<Runs> runs_of(const Value& loop, double wanted, const Values& owned,
                            const Scratch& scratch) {
  for (auto half = static_cast<std::int64_t>(std::ceil(wanted / 2 / kSquare)) * kSquare;
       2 * static_cast<double>(half) < typical(extent_of(loop)); half *= 2) {
    Runs runs = cut_into_runs(loop, half, owned);
    if (scratch.has_room(Type::kReal, typical_count(joined({runs.run}, owned)))) return runs;
  }
  return {};
}

}  // namespace

bool needs_runs(const TiledStore& tiled, const ContractionPolicy& policy) {
  constexpr double kLongFold = 4096;
  const bool is_long = holds_any(tiled.store.value, [](const Value& node) {
    return is_fold(node) && typical(extent_of(node[0])) >= kLongFold;
  });
  return is_long && blocks_of(tiled.tiling) < policy.processors;
}

std::vector<Nest> sweep_in_runs(const TiledStore& tiled, const ContractionPolicy& policy,
                                Scratch& scratch) {
  const auto& [store, tiling] = tiled;
  const Values folds = swept_folds({store.value}, tiling.axes);
  if (folds.size() != 1) return {};
  const Value& whole = folds[0];
  const double wanted = run_length(tiled, typical(extent_of(whole[0])), policy);
  std::optional<Runs> runs = runs_of(whole[0], wanted, store.owned, scratch);
  if (!runs) return {};
  auto& [run, step, exists, length, in_run] = *runs;

  const Values at = joined({run}, store.owned);
  const BufferRef parts = scratch.allocate(
      Scratch::use_for(*store.buffer, "_parts", "the result of each run of a long reduction"),
      Type::kReal, extents_of(at));
  const Combine how = whole->combine;
  const Value part = fold(how, step, filtered(how, exists, {in_run(whole[1])}).value);
  Nest in_runs{.stores = {{.buffer = parts, .indices = at, .value = part, .owned = at}},
               .tiling = tiling};
  in_runs.tiling->instances.push_back(run);

  const std::unordered_map<Value, Value> finished{{whole, fold(how, run, element(parts, at))}};
  Store finishing = store;
  finishing.value = replacing(finished)(store.value);
  return {std::move(in_runs), {.stores = {std::move(finishing)}}};
}

}  // namespace og
