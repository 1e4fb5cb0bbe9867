// A call that leaves out an optional input is a call of another op, which never had that input. So
// plans, kernels and frameworks know nothing of absence.
//
//   op shift(x[N], bias[N]?) -> y[N]    =>    op shift(x[N]) -> y[N]
//     y[i] = x[i] + (bias[i] ?? 0)              y[i] = x[i]
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// What `op` does when the inputs in `absent` are left out. The other inputs keep their order.
///
/// Throws ArgumentError unless `absent` names one or more optional inputs, each once.
Op without(const Op& op, const std::vector<std::string>& absent);

/// `op` with these inputs no longer optional. A transformation does this to the inputs that it
/// names, since they give its new tensors their shapes.
Op requiring(Op op, const std::vector<Input>& inputs);

}  // namespace og
