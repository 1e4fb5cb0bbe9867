// A GPU, through the primary context that the CUDA runtime and the frameworks use too.
#pragma once

#include <memory>

#include "jit/runtime/context.h"
#include "jit/runtime/cuda_driver.h"

namespace og {

/// cuda_context() keeps one of these for each GPU. It never gives anything back to the driver.
std::unique_ptr<Context> make_cuda_context(const CudaDriver& driver, int index);

}  // namespace og
