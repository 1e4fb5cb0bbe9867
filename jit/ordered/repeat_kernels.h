// A state that is a whole grid needs the whole device, and only the end of a kernel makes all its
// blocks wait for each other. So each store becomes an ordinary nest, and the host runs the sweeps.
//
//   sweep t < T                                 repeat t < T      # An argument of the kernel.
//     u[(t + 1) % 2, i] = f(u[t % 2, i - 1])  =>    nest: u[(t + 1) % 2, i] = f(u[t % 2, i - 1])
#pragma once

#include "jit/program/program.h"

namespace og {

struct RepeatPolicy {
  double few_instances;        // With more, each gets a team, and the device is busy anyway.
  double large_state = 32768;  // In points of one store. A team would take longer than a launch.
  bool scatters;               // Whether a nest may add at computed indices.
};

/// Steps become parameters, numbered from `first_parameter`.
Program repeat_kernels(Program program, const RepeatPolicy& policy, int first_parameter);

}  // namespace og
