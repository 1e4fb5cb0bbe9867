// Putting a thread's values in order.
//
// Each value is computed once, in the outermost loop that binds its variables. Folds and stores
// that run over the same loop share it, unless one needs the other's result.
//
//                                          s = 0
//   y[t] = sum(x[k] * exp(a[t])      =>    e = exp(a[t])
//              for k < 64)                 for k < 64 { s = fma(x[k], e, s) }
//                                          y[t] = s
#pragma once

#include "jit/lower/code.h"

namespace og {

KernelCode sequence(const ThreadProgram& program);

/// For a part of a kernel that may run many times. `variables` counts those of the whole kernel.
Code sequence_in_loop(const ThreadProgram& program, std::int64_t& variables);

}  // namespace og
