// Outputs that update an input, in terms that need no order and start at zero.
//
//   op put(x[N], v[], at[]: int) -> y updates x       acc written[N]; acc touched[N]: bool
//     y[at] = v                                  =>   written[at] += v; touched[at] += true
//                                                     y[n] = written[n] if touched[n] else x[n]
#pragma once

#include "jit/ir/op.h"

namespace og {

/// The same op with ordinary outputs, which is what the other transformations work on.
Op without_updates(const Op& op);

/// The same op, in which each such output is never read, and is written outside any scan: by `+=`
/// alone, or by `=` alone and once for an element. Kernels can do that in the input's own memory.
/// Only the outputs that were not so already are spelt out as above.
Op with_plain_updates(const Op& op);

}  // namespace og
