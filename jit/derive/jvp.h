// Forward-mode differentiation, from the core form to the core form.
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// The op `<name>_jvp`. It takes the inputs of `op`, then its int and bool outputs, then a tangent
/// for each input in `wrt`, in that order, and returns a tangent for each real output.
///
/// Throws ArgumentError unless `wrt` names one or more real inputs, each once, and `op` has a real
/// output.
Op jvp(const Op& op, const std::vector<std::string>& wrt);

}  // namespace og
