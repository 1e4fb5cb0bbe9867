#include "jit/contraction/tile_contractions.h"

#include <algorithm>

#include "jit/contraction/arrange.h"
#include "jit/contraction/choose_axes.h"
#include "jit/contraction/live_ranges.h"
#include "jit/contraction/online_softmax.h"
#include "jit/contraction/sweep_in_runs.h"
#include "jit/contraction/sweeps.h"
#include "jit/program/exact.h"
#include "jit/program/tables.h"
#include "jit/value/estimate.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr LeastExtents kWorthTiling{.rows = 32, .columns = 16, .terms = 16};
constexpr LeastExtents kAnyTile{.rows = 2, .columns = 2, .terms = 2};

constexpr double kLargestGroup = 64;

/// A shorter sweep takes less time than the kernels that would find its range.
constexpr double kWorthARange = 512;

/// Up to two tiles may each compute what has no column.
constexpr double kFewColumns = 256;

class Tiler {
 public:
  Tiler(Program& program, const ContractionPolicy& policy, Alternatives& alternatives)
      : program_(program),
        policy_(policy),
        alternatives_(alternatives),
        exactness_(find_exactness(program)),
        tables_(program.scratch, "a reduction that each tile would repeat",
                [this](const Nest& nest) { append(nest); }),
        ranges_(program.scratch, "what tells a sweep which chunks are masked",
                [this](const Nest& nest) { program_.nests.push_back(nest); }) {}

  void append(const Nest& nest) {
    if (!is_open_to_tiles(nest)) return program_.nests.push_back(nest);
    std::optional<TiledStore> tiled = as_tiled(nest.stores[0]);
    if (tiled && sweeps_groups_apart(nest.stores[0])) return;
    if (!tiled) {
      Nest reading{nest};
      reading.stores[0] = with_tiled_tables(nest.stores[0]);
      return program_.nests.push_back(std::move(reading));
    }

    auto& [store, tiling] = *tiled;
    tiling.accuracy = policy_.accuracy;
    const TileAxes& axes = tiling.axes;
    const bool is_wide = axes.column && typical(extent_of(*axes.column)) > kFewColumns;
    const std::optional<Value> online =
        is_wide || needs_runs(*tiled, policy_)
            ? std::nullopt
            : with_online_softmax(arrange(store.value, axes, true), axes);
    Storing how{.keeps_inner_rows = online.has_value(),
                .has_many_column_tiles = is_wide,
                .tiled_loops = {axes.row, axes.column.value_or(axes.row)}};
    store.value = stored(online ? *online : arrange(store.value, axes, false), axes, true, how);
    if (how.lacks_room) return program_.nests.push_back(nest);
    if (swept_folds({store.value}, axes).empty()) return program_.nests.push_back({{store}});
    store.value = with_live_ranges(store.value, tiling, policy_.seed ? 0 : kWorthARange, ranges_);
    std::vector<Nest> nests;
    if (!online) nests = sweep_in_runs(*tiled, policy_, program_.scratch);
    if (nests.empty()) nests = {{.stores = {store}, .tiling = tiling}};
    std::ranges::move(nests, std::back_inserter(program_.nests));
  }

 private:
  struct Storing {
    bool keeps_inner_rows;
    bool has_many_column_tiles;  // Each would compute again whatever has no column.
    Values tiled_loops;          // With those of the sweeps.
    bool lacks_room = false;
  };

  [[nodiscard]] bool is_open_to_tiles(const Nest& nest) const {
    return nest.stores.size() == 1 && nest.repeats.empty() && !nest.is_from_a_sweep &&
           !nest.stands_alone && std::ranges::none_of(nest.loops(), is_dynamic) &&
           !needs_one_rounding(nest.stores[0].total());
  }

  std::optional<TiledStore> as_tiled(const Store& store) {
    if (store.accumulates || !is_true(store.guard)) return {};
    auto tiled = choose_axes(store, policy_.seed ? kAnyTile : kWorthTiling);
    return tiled && alternatives_.takes(Alternative::kTileContractions) ? tiled : std::nullopt;
  }

  /// Keys that serve a group of heads get a sum over the heads and the queries. As one sweep, that
  /// would hide the bounds of a mask and leave few blocks, so each head's part goes to scratch.
  bool sweeps_groups_apart(Store store) {
    if (store.folded.size() < 2) return false;
    const Value longest = std::ranges::max(
        store.folded, {}, [](const Value& loop) { return typical(extent_of(loop)); });
    const auto has_its_own_products = [&](const Value& loop) {
      return loop != longest && typical(extent_of(loop)) <= kLargestGroup &&
             holds_any(store.value, [&](const Value& node) {
               return is_fold(node) && !is_short(node) && node.depends_on(loop) &&
                      node.depends_on(longest);
             });
    };
    Values inner = store.folded;
    std::erase_if(inner, has_its_own_products);
    const Value part = fold_over(store.combine, inner, store.value);
    if (inner == store.folded || !is_fold(part) || !tables_.can_take(part)) return false;
    std::erase_if(store.folded, [&](const Value& loop) { return contains(inner, loop); });
    store.value = tables_.read(part);
    program_.nests.push_back({{std::move(store)}});
    return true;
  }

  /// For a store that has no tiles itself, as a total loss or a scatter has not. The outermost
  /// folds that would have some go to scratch.
  Store with_tiled_tables(Store store) {
    const Value total = store.total();
    const Value reading = Extraction([&](const Value& node) -> std::optional<Value> {
      if (!may_be_swept(node) || !tables_.can_take(node)) return std::nullopt;
      return tables_.holds(node) || as_tiled({.value = node, .owned = node.variables()})
                 ? std::optional(tables_.read(node))
                 : std::nullopt;
    })(total);
    if (reading == total) return store;
    const Store folding =
        covering_store(store.buffer, joined(store.owned, store.scattered), reading);
    const bool stays_folded = folding.combine == store.combine;
    store.value = stays_folded ? folding.value : reading;
    store.folded = stays_folded ? folding.folded : Values{};
    return store;
  }

  /// Whether a jump sees a sum that tiles might compute twice, and round in two ways.
  [[nodiscard]] bool needs_one_rounding(const Value& value) const {
    const auto is_compared = [&](const Value& node) { return exactness_.compared.contains(node); };
    const auto is_repeated = [&](const Value& node) {
      return std::ranges::any_of(exactness_.folds, [&](const Occurrences& occurrences) {
        return std::ranges::count(occurrences, node, &Occurrence::fold) > 0;
      });
    };
    return !exactness_.compared.empty() && holds_any(value, [&](const Value& node) {
      return is_fold(node) && (is_repeated(node) || holds_any(node[1], is_compared));
    });
  }

  /// With the folds that the block will not sweep in scratch.
  Value stored(const Value& value, const TileAxes& axes, bool is_outermost, Storing& how) {
    return Extraction([&](const Value& node) -> std::optional<Value> {
      if (!is_fold(node)) return std::nullopt;
      const Swept swept = how_swept(node, axes);
      const bool is_repeated = how.has_many_column_tiles && (swept == Swept::kRow || !is_outermost);
      const bool stays = (is_outermost || swept != Swept::kRow || how.keeps_inner_rows) &&
                         !(is_repeated && tables_.can_take(node));
      if (swept != Swept::kNot && stays) {
        how.tiled_loops.push_back(node[0]);
        return rebuild(node, {node[0], stored(node[1], axes.along(node[0]), false, how)});
      }
      const bool is_cheap = is_short(node) && !holds_any(node[1], is_fold);
      // The lanes of a thread hold neighbours in a tile, and go through one loop together.
      const bool diverges = extent_of(node[0]).depends_on_any(how.tiled_loops);
      if (swept == Swept::kNot && !diverges && (is_cheap || axes.spans(node))) return std::nullopt;
      if (tables_.holds(node) || tables_.can_take(node)) return tables_.read(node);
      how.lacks_room = true;
      return node;
    })(value);
  }

  Program& program_;
  const ContractionPolicy& policy_;
  Alternatives& alternatives_;
  Exactness exactness_;
  Tables tables_;
  Tables ranges_;
};

}  // namespace

Program tile_contractions(Program program, const ContractionPolicy& policy,
                          Alternatives& alternatives) {
  if (program.scratch.format_of(Type::kReal) != DType::kF32) return program;
  Tiler tiler(program, policy, alternatives);
  for (const Nest& nest : std::exchange(program.nests, {})) tiler.append(nest);
  return program;
}

}  // namespace og
