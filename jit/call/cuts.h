// The ways in which a call can be cut into independent calls of the same op, one for each device.
//
//   op scale(x[R, D], w[D]) -> y[R, D], total[]        along R: x and y are cut on axis 0, every
//     y[r, d] = x[r, d] * w[d]                         piece gets all of w, and the totals add up
//     total = sum(x[r, d] for r < R, d < D)
//
// A size can be cut if no iteration along it knows its own number, the size, or another's data.
#pragma once

#include <string>
#include <vector>

#include "jit/call/call.h"
#include "jit/ir/op.h"

namespace og {

struct Cut {
  /// In place of an axis: each piece takes the whole input, or gives the whole output.
  static constexpr int kWhole = -1;
  /// The same: the output is the sum of what the pieces give.
  static constexpr int kSum = -2;

  std::string size;  // "..." for a leading dimension.
  // The axis of each tensor, counting leading dimensions.
  std::vector<int> inputs;
  std::vector<int> outputs;

  friend bool operator==(const Cut&, const Cut&) = default;
};

/// Along each leading dimension, and then each size that allows it. The pieces may have any
/// lengths, and a piece may be cut again in another of these ways.
std::vector<Cut> cuts_of(const Op& op, const Call& call);

}  // namespace og
