// A table that one nest reads through a small window need never reach memory. Each block computes
// the part that its tile needs, with a halo around it, into shared memory; on the CPU, onto the
// stack. The halo is computed again by the neighbouring tiles, so this is kStageTiles.
//
//   t[i] = costly(i) for i < N                   for each tile < N / 120
//   y[i] = sum(t[i - k] for k < 3)          =>     own[i] = costly(120 * tile + i - 2) for i < 128
//                                                  y[120 * tile + i] = sum(own[i + 2 - k] for k <
//                                                  3)
//
// The two steps come in order, with a barrier between, which makes them a recurrence. Other nests
// that read only a few elements of the table, as the edges of a stencil do, compute those anew.
#pragma once

#include "jit/program/alternatives.h"
#include "jit/program/program.h"
#include "jit/team/policy.h"

namespace og {

/// With `is_forced`, tests get tiles that are small enough for their sizes.
Program stage_tiles(Program program, const TeamPolicy& policy, bool is_forced,
                    Alternatives& alternatives);

}  // namespace og
