// From the contributions to a tensor, to the nests that fill it in.
//
// Whatever can be gathered at a fair price becomes one store that covers the tensor. The rest is
// scattered on top of that, into a buffer whose format and layout suit adding.
#pragma once

#include "jit/optimize/gather.h"
#include "jit/optimize/program.h"
#include "jit/schedule/target.h"

namespace og {

struct Formula {
  Values at;  // A variable for each axis, or zero for one of size 1.
  Value gathered;
  std::vector<Contribution> scattered;
};

enum class Gathering : std::uint8_t { kWhereCheap, kEverything };

Formula define(Type type, const Values& shape, const std::vector<Contribution>& contributions,
               Gathering gathering);

/// Appends the nests that write `buffer` to the program.
void write_out(Program& program, const BufferRef& buffer, const Formula& formula,
               const Target& target);

/// The store that stores `value` at each element `at`. Folds at the top of the value become its
/// own loops, which the scheduler may then spread over blocks.
Store covering_store(const BufferRef& buffer, const Values& at, Value value);

}  // namespace og
