// A GPU. Work goes to the calling thread's current CUDA context if that is on this GPU, because
// each context has a default stream of its own, and the caller's other work is on that one.
// Otherwise it goes to the primary context, which the CUDA runtime and the frameworks use too.
//
// The caller may destroy its context at any time, and the driver may give the handle to another. So
// no such handle is kept: kernels belong to no context, and memory belongs to the primary one.
#pragma once

#include <memory>

#include "jit/runtime/cuda/cuda_driver.h"
#include "jit/runtime/device/context.h"

namespace og {

/// cuda_context() keeps one of these for each GPU. It never gives anything back to the driver.
std::unique_ptr<Context> make_cuda_context(const CudaDriver& driver, int index);

}  // namespace og
