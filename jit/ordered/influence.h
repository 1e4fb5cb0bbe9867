// Which parts of a scan's state can change which others, over any number of steps.
//
//   a = a + x[t]; b = 0.5 * b + a    =>    a changes a and b; b changes only b
//
// A factor between two others is zero whatever the data, and must not meet an infinite state.
#pragma once

#include <optional>
#include <vector>

#include "jit/program/recurrence.h"

namespace og {

/// A slot of a window. Its other axes, the same in all of them, are independent chains.
struct Slot {
  BufferRef window;
  Value index;

  [[nodiscard]] Values at(const Values& chain) const { return joined({index}, chain); }
};

/// `[to][from]`, by the numbers of the slots.
using Influence = std::vector<std::vector<bool>>;

/// `slots` are those of the windows in `state` that `step` reads before it sets them. Nothing if
/// the answer depends on the count of steps: `h[t] = h[t - 2]` has its even and its odd ones.
std::optional<Influence> influence_among(const std::vector<Slot>& slots, const BufferSet& state,
                                         const std::vector<Store>& step);

}  // namespace og
