// The lines of `explain` for a kernel of ordered loops: who runs the instances, the sweeps, and
// where the states live.
#pragma once

#include <string>
#include <vector>

#include "jit/describe/traffic.h"

namespace og {

std::string describe_recurrence(const Recurrence& recurrence, const KernelCode& code,
                                const Target& target);

/// Each tensor that it touches counts whole.
std::vector<TensorUse> tensor_uses(const KernelCode& code);

}  // namespace og
