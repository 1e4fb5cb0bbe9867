// Cuts a recurrence into phases: runs of stores that need nothing of each other, and so can share
// their loads and loops. A barrier stands wherever one thread could overtake another.
//
//   a[p] = x[p]; b[p] = y[p]          phase: a, b
//   h = h + a[0] * b[0]         =>    barrier
//                                     phase: h
#pragma once

#include <vector>

#include "jit/program/recurrence.h"

namespace og {

struct Phase {
  bool waits = false;  // At a barrier, before anything else.
  std::vector<const Store*> stores;
  const Sweep* sweep = nullptr;  // In place of the stores.
  std::vector<Phase> inside;
};

/// The result points into `body`. With `repeats`, a team runs it several times.
std::vector<Phase> cut_into_phases(const Body& body, const Team& team, bool repeats);

}  // namespace og
