// Reverse-mode differentiation, from the core form to the core form.
//
//   y[i] = sin(x[at[i]])   =>   d_x[at[i]] += d_y[i] * cos(x[at[i]])
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// The op `<name>_vjp`. It takes the inputs of `given`, then its int and bool outputs, then a
/// cotangent for each real output, and returns `d_x sum like x` for each `x` in `wrt`, in that
/// order. It keeps no tape: it recomputes the reals that it needs, and reads no other input.
///
/// Throws ArgumentError unless `wrt` names one or more real inputs, each once.
Op vjp(const Op& given, const std::vector<std::string>& wrt);

}  // namespace og
