// An output that nobody uses must stay out of a derivative. A cotangent of zero does not keep it
// out, since zero times an infinite slope is NaN.
//
//   op two(x[N]) -> sq[N], root[N]           op two(x[N]) -> sq[N]
//     sq[i] = x[i] ** 2                 =>     sq[i] = x[i] ** 2
//     root[i] = sqrt(x[i])
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// The same op with only the outputs in `kept`, in that order, and only the work that they need.
///
/// Throws ArgumentError unless `kept` names one or more outputs, each once.
Op select_outputs(const Op& op, const std::vector<std::string>& kept);

}  // namespace og
