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

struct Side {
  Value instance;  // One of the recurrence's.
  int members;
};

/// Neighbouring members differ along the first side.
void tile_instances(Recurrence& recurrence, const std::vector<Side>& sides, const Owners& owners,
                    Scratch& scratch);

/// The most neighbours along `instance`, as a power of two, that are sure to access the same
/// elements in each step: 16 for the pixels of a list that `col // 16` picks. It is 0 if the steps
/// do not depend on the instance at all.
std::int64_t neighbours_in_step(const Body& body, const Value& instance);

}  // namespace og
