// From the contributions to a tensor, to a formula for its elements. Whatever can be gathered at a
// fair price is, and the rest is left to be scattered.
#pragma once

#include "jit/specialise/gather.h"

namespace og {

enum class Gathering : std::uint8_t { kWhereCheap, kEverything };

Formula define(Type type, const Values& shape, std::vector<Contribution> contributions,
               Gathering gathering);

}  // namespace og
