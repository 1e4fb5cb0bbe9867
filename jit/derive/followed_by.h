// An op and a part of its gradient as one op. The gradient takes the int and bool outputs under
// their own names, so here it reads the outputs themselves.
#pragma once

#include <vector>

#include "jit/ir/op.h"

namespace og {

/// `op`, which then runs `body` and gives `outputs` after its own.
Op followed_by(Op op, const std::vector<Output>& outputs, Block body);

}  // namespace og
