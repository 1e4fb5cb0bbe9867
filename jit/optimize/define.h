// From the contributions to a tensor, to a formula for its elements. Whatever can be gathered at a
// fair price is, and the rest is left to be scattered.
#pragma once

#include "jit/optimize/gather.h"
#include "jit/optimize/program.h"

namespace og {

struct Formula {
  Values at;  // A variable for each axis, or zero for one of size 1.
  Value gathered;
  std::vector<Contribution> scattered;
};

enum class Gathering : std::uint8_t { kWhereCheap, kEverything };

Formula define(Type type, const Values& shape, std::vector<Contribution> contributions,
               Gathering gathering);

/// The store that stores `value` at each element `at`. Folds at the top of the value become its
/// own loops, which the scheduler may then spread over blocks.
Store covering_store(const BufferRef& buffer, const Values& at, Value value);

}  // namespace og
