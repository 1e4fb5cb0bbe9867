// Has a team run several instances side by side: as the threads of a warp, or the lanes of a
// vector. The loop over them moves into the stores, and each local gets an axis for it.
//
//   for each k < 64                   for each tile < 8
//     sweep t                           sweep t
//       h[n] = f(h[n], u[k, t])  =>       h[n, i] = f(h[n, i], u[8 * tile + i, t]) for i < 8
//       s[t] += h[0]                      s[t] += sum(h[0, i] for i < 8)
#pragma once

#include <map>

#include "jit/ordered/accesses.h"
#include "jit/program/program.h"

namespace og {

/// `instance` is one of the recurrence's.
void tile_instances(Recurrence& recurrence, const Value& instance, int members,
                    const Owners& owners, Scratch& scratch);

}  // namespace og
