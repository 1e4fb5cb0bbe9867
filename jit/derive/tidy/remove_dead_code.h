// A derivative recomputes whole blocks, and needs only some of their values.
//
//   let t = sin(x); d_x += d_y * cos(x)   =>   d_x += d_y * cos(x)
#pragma once

#include <vector>

#include "jit/ir/op.h"

namespace og {

/// Leaves only the statements that `outputs` depend on.
Block remove_dead_code(Block body, const std::vector<Output>& outputs);

}  // namespace og
