// Which loops of a store become the rows and the columns of its tiles: those that leave its folds
// the least work.
#pragma once

#include "jit/program/store.h"
#include "jit/program/tiling.h"

namespace og {

/// What is too short to be worth a tile.
struct LeastExtents {
  double rows;
  double columns;
  double terms;
};

struct TiledStore {
  Store store;  // Its folded loops are folds in its value again.
  Tiling tiling;
};

/// Nothing if no choice sweeps anything. Stores with equal extents get the same variables.
std::optional<TiledStore> choose_axes(const Store& store, const LeastExtents& least);

}  // namespace og
