// The chunks of a sweep in which some row of the block has a term. The others are skipped, as those
// above a causal mask's diagonal or outside a window are. In most of the rest every row has every
// term, and those need no masks.
#pragma once

#include "jit/program/tiling.h"

namespace og {

/// From `first` up to `end`.
struct ChunkRange {
  Value first;
  Value end;
};

/// The first and the last row of a block.
struct RowRange {
  Value first;
  Value last;
  int most;  // How many there are, unless the loop ends first.
};

/// Whether the functions below can use it.
bool is_a_bound(const Value& condition, const Value& loop, const TileAxes& axes);

/// Outside it, all of the `guards` fail. It lies within the loop's chunks, and may be empty.
ChunkRange live_chunks(const Values& guards, const Value& loop, int chunk, const TileAxes& axes,
                       const RowRange& rows);

struct FullChunks {
  ChunkRange range;
  Values conditions;  // Of the guards: those that hold there, at all of the rows.
};

FullChunks full_chunks(const Values& guards, const Value& loop, int chunk, const TileAxes& axes,
                       const RowRange& rows);

}  // namespace og
