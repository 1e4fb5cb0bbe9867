// A derivative recomputes whole blocks, and needs only some of their values.
#pragma once

#include <vector>

#include "jit/ir/op.h"

namespace og {

/// Leaves only the statements that `outputs` depend on.
Block remove_dead_code(Block body, const std::vector<Output>& outputs);

}  // namespace og
