// An op and its gradient as one op, so that the compiler can share their work.
//
//   total = sum(exp(x[i]) for i < N)   =>   total = sum(exp(x[i]) for i < N); d_x[i] = exp(x[i])
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// The op `<name>_value_and_grad`. It takes the inputs of `op`, and gives its outputs, and then for
/// each input in `wrt` the gradient of the sum of its real outputs. Throws as `vjp` does.
Op value_and_grad(const Op& op, const std::vector<std::string>& wrt);

}  // namespace og
