// What reading an accumulator, or an output, means once all its writes are known.
#pragma once

#include "jit/specialise/define.h"

namespace og {

struct Accumulator {
  std::string name;
  Type type;
  Values shape;
  Values loops_outside;  // Those around its declaration.
  std::size_t guards_outside;
  std::vector<Contribution> contributions;
  std::optional<Formula> formula;  // From its first read on. Nothing in it is scattered.
};

/// The sum of what was added at `indices`, or zero outside the accumulator. One that is cheaper to
/// scatter than to gather, or costly to repeat, is first written to scratch, by nests that this
/// appends to `program`.
Value read_accumulator(Accumulator& accumulator, const Values& indices, Program& program);

}  // namespace og
