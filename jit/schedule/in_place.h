// Whether kernels may write an output in the memory of an input. They may if the input has been
// read by then, or if each element is read only by the thread that then overwrites it.
//
//   y[i] = 2 * x[i]          safe
//   y[i] = x[N - 1 - i]      not safe: the input needs a copy (jit/passes/copy_inputs.h)
//
// That depends on what was fused and how it was placed, so it is asked of the finished schedule.
#pragma once

#include "jit/program/sizes.h"
#include "jit/schedule/schedule.h"

namespace og {

/// Those of which the kernel reads each element only where it then overwrites it.
std::vector<BufferRef> inputs_overwritten_by(const PlacedKernel& placed, const Sizes& sizes);

std::vector<Overwrite> unsafe_overwrites(const Schedule& schedule, const Sizes& sizes);

}  // namespace og
