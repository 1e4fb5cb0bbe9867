// A loop nest as the scheduler sees it: a list of axes, each with what a placement may do to it.
//
// Every loop variable is an axis, whether of a store or of a fold (a reduction inside a value).
//
//   y[r, d] = x[r, d] / sum(x[r, k] for k < D)
//
// Here `r` may be spread over blocks. `d` and `k` have one extent and are not nested, so they are
// one axis. Each store along it needs the whole sum, so the threads of a block may share that axis,
// but two blocks may not.
#pragma once

#include <algorithm>
#include <cmath>

#include "jit/kernel/target.h"
#include "jit/program/program.h"

namespace og {

/// A loop variable of a store or a fold. Sibling loops over the same variable share one split.
struct Axis {
  Value variable;
  double extent;  // At the sizes being scheduled for, or a guess if data decides it.
  /// Its parts may go to different blocks or tasks: none needs another's result in this kernel.
  bool may_spread = false;
  /// It may be split among the threads of a block. They then combine its folds by shuffles and
  /// barriers, which all must reach: so not inside a loop whose trip count differs among them.
  bool may_cooperate = false;
  /// It may be the lanes of a vector, since no loop's extent depends on it.
  bool may_vectorise = false;
  /// A fold over it takes its terms in order, so it is one plain loop or is unrolled whole.
  bool is_in_order = false;
  /// If the extent is a size that the kernel takes as an argument, its upper bound. Otherwise 0.
  double longest = 0;

  /// How many tiles of this length cover it. An extent that is an argument leaves its last tile
  /// half empty on average, which matters if they are few: about 256 in tiles of 128 counts as 2.5.
  [[nodiscard]] double parts_of(double length) const {
    constexpr double kFew = 4;
    const double whole = std::ceil(extent / length);
    if (longest == 0 || whole > kFew) return whole;
    return std::clamp((extent + (length - 1) / 2) / length, whole, std::ceil(longest / length));
  }
};

struct Kernel {
  Nest nest;
  std::vector<Axis> axes;

  [[nodiscard]] std::size_t axis_of(const Value& variable) const;
};

/// Takes a flattened nest. With `may_leave_partials`, blocks may each reduce part of a stored
/// total, and leave it to a later kernel to combine those partial results.
Kernel describe_kernel(Nest nest, const Target& target, bool may_leave_partials);

/// Folds of one kind that are directly nested, as one: `sum(sum(e for j < M) for i < N)` has the
/// variables `i` and `j`, and the term `e`.
struct FoldChain {
  Values variables;
  Value term;
};
FoldChain chain_of(const Value& folded);

}  // namespace og
