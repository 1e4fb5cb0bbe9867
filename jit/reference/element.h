// One element in memory, at any alignment.
#pragma once

#include <cstddef>

#include "jit/ir/type.h"

namespace og {

/// Exact, but that a u64 wraps. Any byte but 0 is true.
Scalar load_element(DType dtype, const std::byte* address);

/// `value` must have the type of `dtype`. A real is rounded once, and an int wraps.
void store_element(DType dtype, std::byte* address, const Scalar& value);

}  // namespace og
