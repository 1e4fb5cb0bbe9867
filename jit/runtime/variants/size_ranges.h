// An open size's range is all that the compiler knows of it. A wide one serves more calls, but must
// not cost the kernels a fact that their speed depends on.
#pragma once

#include <vector>

#include "jit/kernel/target.h"
#include "jit/program/sizes.h"
#include "jit/runtime/variants/definition.h"

namespace og {

/// Narrows `wanted` around the sizes of `call`, until the ranges show what holds for the call
/// itself: whether its loops run, that vectors fit along its contiguous axes, and that its
/// addresses fit 32 bits. A size that is left with one value is no longer open.
std::vector<OpenSize> narrow_for_speed(std::vector<OpenSize> wanted, const Definition& definition,
                                       const Call& call, const Target& target);

}  // namespace og
