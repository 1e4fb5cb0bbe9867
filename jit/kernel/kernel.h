// A nest as the scheduler sees it: its loop variables, and what each may be placed on.
#pragma once

#include <algorithm>
#include <cmath>

#include "jit/kernel/target.h"
#include "jit/program/program.h"

namespace og {

/// A loop variable of a store or a fold. Sibling loops over the same variable share one split.
struct Axis {
  Value variable;
  double extent;  // Typically.
  /// No fold inside a value runs over it, so its parts need not meet before the kernel ends.
  bool may_spread = false;
  /// Every thread of a block reaches the end of its folds together.
  bool may_cooperate = false;
  /// No loop's extent depends on it.
  bool may_vectorise = false;
  /// A fold over it takes its terms in order, so it is one plain loop or is unrolled whole.
  bool is_in_order = false;
  /// The longest that an open extent may be. Zero for any other.
  double longest = 0;

  /// How many parts of this length cover it. An open extent typically ends in the middle of one,
  /// which matters if they are few.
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

/// Takes a flattened nest. With `may_leave_partials` false, every fold must finish in this kernel.
Kernel describe_kernel(Nest nest, const Target& target, bool may_leave_partials);

/// The variables of a fold and of the folds of its kind directly inside it, and their one term.
struct FoldChain {
  Values variables;
  Value term;
};
FoldChain chain_of(const Value& folded);

}  // namespace og
