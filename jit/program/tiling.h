// A nest whose sums run on tiles, as a matrix product's do. jit/contraction makes and lowers these.
#pragma once

#include <optional>

#include "jit/call/mode.h"
#include "jit/value/value.h"

namespace og {

/// The two loops that span a tile. A nest that stores one number for each row has no column.
struct TileAxes {
  Value row;
  std::optional<Value> column;
  double shortest_sweep;  // A fold of fewer terms is a plain loop in each thread.

  /// Those of the terms of a fold over `depth`.
  [[nodiscard]] TileAxes along(const Value& depth) const { return {row, depth, shortest_sweep}; }

  [[nodiscard]] bool spans(const Value& value) const {
    return column && value.depends_on(row) && value.depends_on(*column);
  }
};

/// The side of the squares that tensor cores multiply.
constexpr int kSquare = 16;

/// What one block takes. Each warp has its own rows, and all the columns.
struct TileShape {
  int warps = 1;
  int rows_per_warp = kSquare;
  int columns = kSquare;
  int chunk = kSquare;               // Of a fold's terms, in one trip of its loop.
  bool takes_all_registers = false;  // The external compiler is not to save any for occupancy.
};

/// How many digits the factors of a product must keep.
struct Accuracy {
  Precision precision = Precision::kFull;
  /// The op's results are halves, so a factor needs 16 bits and not the 24 of an f32.
  bool has_narrow_results = false;
};

struct Tiling {
  Values instances;  // The other loops of the stores. A block has one point of them.
  TileAxes axes;
  Accuracy accuracy;
  double live_share = 0.5;  // Of the chunks of a sweep whose bounds come from data: a guess.
  TileShape shape;          // The scheduler chooses it.
};

}  // namespace og
