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

/// Where accumulators go that are kept in scratch.
struct Spills {
  Formulas& formulas;
  double bytes_for_scattering;  // See specialise.h.
};

/// The sum of what was added at `indices`, or zero outside the accumulator. One that is cheaper to
/// scatter than to gather, or costly to repeat, becomes a tensor in scratch.
Value read_accumulator(Accumulator& accumulator, const Values& indices, Spills& spills);

}  // namespace og
