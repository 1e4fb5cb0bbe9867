// Differentiating gives every operation a name. Most of those are used once, and only get in the
// way of a reader.
//
//   let t = a * b; y += sin(t)   =>   y += sin(a * b)
#pragma once

#include "jit/ir/op.h"

namespace og {

/// Replaces a name by its value where that repeats no work to speak of: the value is a literal, a
/// variable, a plain read of a real or a conversion to one, or it is short and used once, in no
/// deeper loop.
Block inline_lets(Block body);

}  // namespace og
