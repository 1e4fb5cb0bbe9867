// Reading a value in a loop that does not change it is free, but its mirror image is a sum: the
// gradient of `y[i] += f(w[k])` adds `g[i] * slope[k]` for every pair. Summing the part that
// depends on one loop first makes that linear again. The products keep their order.
//
//   for i, k { d_w[k] += g[i] * slope[k] }   =>   for k { d_w[k] += sum(g[i] for i) * slope[k] }
#pragma once

#include "jit/specialise/gather.h"

namespace og {

Contribution separate_loops(Contribution contribution);

}  // namespace og
