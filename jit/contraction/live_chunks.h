// The chunks of a sweep in which some row of the block has a term. The others are skipped, as those
// above a causal mask's diagonal or outside a window are.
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
};

/// Outside it, all of the `guards` fail. It lies within the loop's chunks, and may be empty.
ChunkRange live_chunks(const Values& guards, const Value& loop, int chunk, const TileAxes& axes,
                       const RowRange& rows);

}  // namespace og
