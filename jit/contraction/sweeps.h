// Which folds of a tiled nest the block computes together, one chunk of their terms at a time. Any
// other is a plain loop in each thread, and must have one length for the whole tile.
#pragma once

#include "jit/program/tiling.h"

namespace og {

/// In the examples, `i` is the row and `j` the column.
enum class Swept : std::uint8_t {
  kNot,
  kProduct,  // sum(a(i, k) * b(k, j) for k), on tensor cores.
  kPairs,    // Any other fold of such operands, as of (a(i, k) - b(k, j)) ** 2.
  kRow,      // A fold for each row, whose terms hold one of those: max(product(i, k) for k).
};

/// Whether it is a sum or an extreme of reals, over a loop that the sizes bound.
bool may_be_swept(const Value& value);

Swept how_swept(const Value& folded, const TileAxes& axes);

/// The outermost products and folds of pairs in `values`.
Values swept_tiles(const Values& values, const TileAxes& axes);
/// The outermost swept folds of any kind.
Values swept_folds(const Values& values, const TileAxes& axes);

/// The terms of all the folds in a value, however deep.
struct FoldWork {
  double plain = 0;
  double swept = 0;  // A term counts for less on tensor cores.
};

FoldWork work_of_folds(const Value& value, const TileAxes& axes);

/// A term that leaves its fold unchanged unless `guard` holds.
struct Guarded {
  Value guard;
  Value term;
};

Guarded peel_guards(Combine combine, Value term);

/// The read of a tensor, if that is all there is to `value` but for guards.
std::optional<Value> read_behind(const Value& value);

/// Each is zero where the guard of the term fails.
struct ProductFactors {
  Value left;
  Value right;
};

std::optional<ProductFactors> factors_of(const Value& folded, const TileAxes& axes);

/// The largest reals in a fold's term that vary along its loop and along just one of the axes.
/// Nothing unless both axes have some, or if the term reads memory in any other way that needs
/// both.
std::optional<Values> operands_of_pairs(const Value& folded, const TileAxes& axes);

}  // namespace og
