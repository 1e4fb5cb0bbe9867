// The code that computes a tiled nest's folds. Those of one length share a loop over chunks:
//
//   for chunk {
//     the folds inside their terms, each by a sweep of its own
//     the running maximum, if there is one, and the totals scaled to match
//     the terms of the folds for each row, and the left factors that are not staged
//     the products, and the folds of pairs
//   }
#pragma once

#include "jit/contraction/live_chunks.h"
#include "jit/contraction/sweeps.h"
#include "jit/contraction/tile_values.h"

namespace og {

class Sweeper {
 public:
  /// `failed` is a private flag, for a thread whose results may not be right. See lower_tiles.h.
  Sweeper(const Tiling& tiling, TileBlock& block, TileValues& values, Staging& once,
          BufferRef failed)
      : tiling_(tiling), block_(block), values_(values), once_(once), failed_(std::move(failed)) {}

  /// Appends the sweeps of `folds`, which stand inside the loop of `around`, and notes their
  /// results.
  void run(const Values& folds, const Span* columns, Staging& around, Known& known, Code& code);

  /// A store that sets the flag if `result`, which `run` has noted, is NaN at a point that exists.
  [[nodiscard]] Store fail_on_nan(const Value& result, const Span* columns) const;

  /// Whether anything was computed that can fail.
  [[nodiscard]] bool may_fail() const { return may_fail_; }

 private:
  struct Total;
  struct Sweep;

  [[nodiscard]] TileAxes axes_of(const Span* columns) const;
  void sweep(const Values& folds, const Span* columns, Staging& around, Known& known, Code& code);
  Total& add_total(Sweep& sweep, const Value& folded);
  Code chunk_of(Sweep& sweep);
  [[nodiscard]] RowRange rows_from(const Value& first) const;
  [[nodiscard]] RowRange typical_rows() const;
  [[nodiscard]] double count_of(const ChunkRange& chunks, const Span& depth) const;
  /// `live` is how many chunks a typical block does not skip.
  Code unmasked_where_full(Sweep& sweep, const Values& guards, double live, const Value& chunk,
                           Code masked, Code& before);
  void loop_over_chunks(Sweep& sweep, const Value& chunk, Code body, Code& code);
  void raise_maximum(Sweep& sweep, Total& maximum, Known& inside, Code& code);
  [[nodiscard]] Value folded_in_thread(const Sweep& sweep, Combine how, const Value& term) const;
  MatrixProduct product_of(const Sweep& sweep, const Total& total, const Known& inside,
                           std::vector<Store>& stores);
  Loop pairs_of(const Sweep& sweep, const Total& total, const Known& inside,
                std::vector<Store>& stores);
  void finish(const Sweep& sweep, Known& known, Code& code);
  [[nodiscard]] Store failing(const Value& condition) const;

  const Tiling& tiling_;
  TileBlock& block_;
  TileValues& values_;
  Staging& once_;
  BufferRef failed_;
  bool may_fail_ = false;
};

}  // namespace og
