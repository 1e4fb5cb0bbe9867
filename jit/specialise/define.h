// From the contributions to a tensor, to a formula for its elements. Whatever can be gathered at a
// fair price is, and the rest is left to be scattered.
//
//   for i < N { y[i + 1] += a[i] }          y[j] = a[j - 1] ?? 0
//   for i < N { y[to[i]] += b[i] }    =>    y[to[i]] += b[i] for i < N
#pragma once

#include "jit/specialise/gather.h"

namespace og {

enum class Gathering : std::uint8_t {
  kWhereCheap,
  kWhereBearable,  // It may still beat atomics. For an output, this is kGatherMore.
  kEverything,
  kNothing,
};

Formula define(Type type, const Values& shape, std::vector<Contribution> contributions,
               Gathering gathering);

}  // namespace og
