// The rule for an accumulator whose length comes from data. Such an axis cannot be allocated before
// the op runs, so it may only be time: a back end then keeps the few slices that a step needs.
//
//   acc h[n[r] + 1]
//   scan t < n[r] { h[t + 1] = h[t] + x[t] }    # The scan's variable, plus a constant.
//   y[r] = h[n[r]]                              # Outside it, one fixed slice.
#pragma once

#include <optional>
#include <string>

#include "jit/ir/op.h"

namespace og {

/// One of the open accumulators (see state.h) that is never used, or whose first index is somewhere
/// not of that kind.
std::optional<std::string> find_misused_open_axis(const Op& op);

}  // namespace og
