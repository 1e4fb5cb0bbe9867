// A sum over `j <= i` for every `i` takes quadratic time as written, and so does its gradient. Each
// such sum is the one before and one more term, so a scan finds them all.
//
//                                         acc before[N + 1]
//                                         scan j < N { before[j + 1] = before[j] + f(j) }
//   y[i] = sum(f(j) for j <= i)    =>     y[i] = before[i + 1]
#pragma once

#include "jit/ir/op.h"

namespace og {

/// Rewrites each `sum`, `any` and `prod` of which one bound is the variable of a loop plus a
/// constant, and whose terms do not depend on that variable. The sizes must decide the other bound
/// and the loops from that one inwards, and no guard or `break` may stand between. So the same
/// terms are evaluated as before, and the same range errors are raised.
Op scan_triangles(Op op);

}  // namespace og
