// From the core form to a Program, for given sizes.
//
// Lets are inlined, an accumulator becomes the sum of what is added to it, `...` becomes loops, and
// each access that range analysis cannot clear gets a check that knows the guards around it. Every
// output ends up in nests of its own (fission); the scheduler fuses those again where it pays.
#pragma once

#include "jit/ir/op.h"
#include "jit/program/program.h"
#include "jit/program/sizes.h"

namespace og {

/// Throws RangeError where the sizes show that an unguarded access is out of range.
Program specialise(const Op& op, const Sizes& sizes, Atomics atomics);

}  // namespace og
