// Forward-mode differentiation, from the core form to the core form.
//
//   y[i] = sin(x[at[i]])   =>   d_y[i] = d_x[at[i]] * cos(x[at[i]])
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// The op `<name>_jvp`. It takes the inputs of `given`, then its int and bool outputs, then a
/// tangent for each input in `wrt`, in that order, and returns a tangent for each real output.
///
/// Throws ArgumentError unless `wrt` names one or more real inputs, each once, and `given` has a
/// real output.
Op jvp(const Op& given, const std::vector<std::string>& wrt);

}  // namespace og
