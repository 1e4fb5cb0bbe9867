// An open size's range is all that the compiler knows of it. A wide one serves more calls, but must
// not cost the kernels a fact that their speed depends on.
#pragma once

#include <vector>

#include "jit/kernel/target.h"
#include "jit/program/sizes.h"
#include "jit/runtime/variants/definition.h"

namespace og {

/// Narrows `wanted` around the sizes of `call`, until each loop and axis either is never empty or
/// always is. Kernels need that much. A size that is left with one value is no longer open.
std::vector<OpenSize> narrow_to_certain_loops(std::vector<OpenSize> wanted,
                                              const Definition& definition, const Call& call);

/// Narrows it further, until the ranges show what else holds for the call itself: that vectors fit
/// along its contiguous axes, and that its addresses fit 32 bits.
std::vector<OpenSize> narrow_for_speed(std::vector<OpenSize> wanted, const Definition& definition,
                                       const Call& call, const Target& target);

}  // namespace og
