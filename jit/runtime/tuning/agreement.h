// Whether two schedules of one op gave the same output, but for the order of their sums.
#pragma once

#include <cstddef>
#include <span>

#include "jit/ir/type.h"

namespace og {

/// Of two dense tensors. Ints, bools, NaNs and infinities must be equal, and the other reals close
/// in norm.
bool agree(DType dtype, DType arithmetic, std::span<const std::byte> a,
           std::span<const std::byte> b);

}  // namespace og
