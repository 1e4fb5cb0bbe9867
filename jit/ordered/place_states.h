// Decides how much of each trajectory is stored, and how each sum of a sweep starts.
//
// A sweep works on windows (window.h). A later reader of the trajectory gets its slices in the
// cheapest of four ways:
//
//   the last slice        from the window, as the sweep leaves it
//   every slice           stored whole, if that is small, or cheaper than running the sweep again
//   backwards, in step    from checkpoints (checkpoint.h)
//   anything else         by seeking (seek.h), as for a length that comes from data
//
// A sum that stays at the same elements throughout, such as `d_w[n]`, is added up in a local.
#pragma once

#include "jit/program/program.h"

namespace og {

struct StatePolicy {
  /// How many independent recurrences keep the device busy. With fewer, a sweep's time is its
  /// latency, and memory traffic costs little.
  double busy_chains;
  double cached_bytes = 8e6;      // A trajectory up to this size stays in a cache.
  std::int64_t short_chunk = 16;  // The states of so many steps fit in registers.
};

Program place_states(Program program, const StatePolicy& policy);

}  // namespace og
