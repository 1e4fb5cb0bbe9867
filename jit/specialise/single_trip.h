// A loop of which only one trip adds anything need not run. The gradient of an array that is read
// at one index has such a loop over all its elements, and so has a one-hot sum.
//
//   for i, k < K { y[i] += x[i, k] if k == t[i] else 0 }   =>   for i { y[i] += x[i, t[i]] ?? 0 }
#pragma once

#include "jit/specialise/gather.h"

namespace og {

/// A loop with a few such trips gives a contribution for each.
std::vector<Contribution> remove_single_trips(std::vector<Contribution> contributions);

}  // namespace og
