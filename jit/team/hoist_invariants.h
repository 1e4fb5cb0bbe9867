// What every step would load again is loaded once, before the sweeps, and kept in a local.
//
//   sweep t                                 rate[n] = exp(a[k, n])
//     h[n] = h[n] * exp(a[k, n])    =>      sweep t: h[n] = h[n] * rate[n]
#pragma once

#include "jit/program/program.h"

namespace og {

Program hoist_invariants(Program program);

}  // namespace og
