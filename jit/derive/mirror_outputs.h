// An op may read an output after its last write. A derivative has no such output to read, and a
// batch writes it again in the next iteration, so both need a copy that is local to the body.
//
//   s += x[i]; y[i] = x[i] / s   =>   acc copy; s += x[i]; copy += x[i]; y[i] = x[i] / copy
#pragma once

#include <vector>

#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// Leaves no read of `outputs`: one that was read gets an accumulator, which receives each of its
/// writes as well, and is read in its place.
Block mirror_outputs(Block body, const std::vector<Output>& outputs, NameSupply& names);

}  // namespace og
