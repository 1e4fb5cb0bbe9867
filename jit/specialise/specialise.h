// From the core form to a formula for each output, for given sizes.
//
// Lets are inlined, an accumulator becomes the sum of what is added to it, `...` becomes loops, and
// each access that range analysis cannot clear gets a check that knows the guards around it. Every
// output gets loops of its own (fission); the scheduler fuses those again where it pays.
//
//   acc s; for k < N { s += x[k] }
//   for i < N { y[i] = x[i] / s }    =>   y[i] = x[i] / sum(x[i] for i < 1000) for i < 1000
#pragma once

#include "jit/ir/op.h"
#include "jit/program/alternatives.h"
#include "jit/program/formulas.h"
#include "jit/program/sizes.h"

namespace og {

/// Throws RangeError where the sizes show that an unguarded access is out of range. For each real
/// that it scatters into scratch, it leaves `bytes_for_scattering` more of the budget free.
Formulas specialise(const Op& op, const Sizes& sizes, double bytes_for_scattering,
                    Alternatives& alternatives);

}  // namespace og
