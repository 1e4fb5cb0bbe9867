// Lets scratch tensors that are never alive at the same time share one part of the workspace. A
// tensor is alive from the first launch that touches it to the last.
//
//   launch 0: a = f(x)
//   launch 1: b = g(a)
//   launch 2: c = h(b)    =>   slot 0: a, c
//   launch 3: y = k(c)         slot 1: b
#pragma once

#include "jit/emit/variant.h"

namespace og {

/// Fills in the variant's slots.
Variant reuse_scratch(Variant variant);

}  // namespace og
