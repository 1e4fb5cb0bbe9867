// From the contributions to a tensor, to a formula for its elements. Whatever can be gathered at a
// fair price is, and the rest is left to be scattered.
#pragma once

#include "jit/program/program.h"
#include "jit/specialise/gather.h"

namespace og {

struct Formula {
  Values at;  // A variable for each axis, or zero for one of size 1.
  Value gathered;
  std::vector<Contribution> scattered;
};

enum class Gathering : std::uint8_t { kWhereCheap, kEverything };

Formula define(Type type, const Values& shape, std::vector<Contribution> contributions,
               Gathering gathering);

}  // namespace og
