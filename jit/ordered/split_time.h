// A few long recurrences cannot keep a device busy. If a step is affine in its state, time is cut
// into pieces that run in parallel, in three recurrences:
//
//   sweep t < T                 for each piece: run its steps from zero, and from each unit state,
//     h = a[t] * h + x[t]                       which gives  h_after = A * h_before + b
//     y[t] = h             =>   sweep over the pieces: start[piece] = h; h = A * h + b
//                               for each piece: h = start[piece]; run its steps, and store y
//
// The second is such a scan too, and is split again if it is long.
// All this regroups the arithmetic, so it is not done where the state feeds a jump.
#pragma once

#include "jit/program/program.h"

namespace og {

struct TimeSplitPolicy {
  double few_chains;     // With more, time stays whole.
  double wanted_chains;  // Afterwards.
  double shortest_piece = 256;
};

Program split_time(Program program, const TimeSplitPolicy& policy);

}  // namespace og
