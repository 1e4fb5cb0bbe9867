// Moving a fold to scratch, and so to an earlier kernel, where leaving it inline would repeat it
// for many elements, leave a long loop to a few blocks, or read memory in narrow strips.
//
//                                                        total[j] = sum(w[j, k] for k < K)
//   y[i, j] = x[i, j] * sum(w[j, k] for k < K)     =>    y[i, j] = x[i, j] * total[j]
#pragma once

#include "jit/program/alternatives.h"
#include "jit/program/program.h"

namespace og {

/// The groups of threads that fold together.
struct Teams {
  double count;  // That it takes to fill the device.
  double span;   // Roughly, the points of one loop that each holds at once.
};

/// With kStoreFolds it also moves those that a row's team would compute before it writes the row.
Program materialise(Program program, const Teams& teams, Alternatives& alternatives);

}  // namespace og
