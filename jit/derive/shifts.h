// A softmax that is written by hand shifts its terms by their maximum, which then cancels. The op
// does not depend on that maximum, so no derivative needs to search for the term that set it.
//
//   let top = max(s[j] for j < N)                      let top = stop_gradient(max(...))
//   let total = sum(exp(s[j] - top) for j < N)    =>   ...
//   y[j] = exp(s[j] - top) / total
#pragma once

#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// Of each extreme that can be shown to cancel. `body` reads no real output.
Block stop_gradients_of_shifts(Block body, NameSupply& names);

}  // namespace og
