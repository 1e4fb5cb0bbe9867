// One atomic instruction adds four floats as fast as it adds one, if they start on 16 bytes. So the
// three of a position or a colour go to a copy that has room for a fourth. This is kPadChannels.
//
//   f[to[i], d] += x[i, d] for d < 3   =>   f_sums[to[i], d] += x[i, d] ?? 0 for d < 4
//                                           f[n, d] = f_sums[n, d] for d < 3
#pragma once

#include "jit/scatter/groups.h"

namespace og {

/// Whether the last axis is short, fills no whole vectors, and is one plain loop of every write.
bool can_pad_channels(const Buffer& buffer, const std::vector<Group>& groups);

/// Adds the nests to `program`, and gives the sum for the element `at`.
Value scatter_into_padded(Program& program, const Buffer& buffer, const std::vector<Group>& groups,
                          const Values& at);

}  // namespace og
