// A derivative is given the op's int and bool outputs, so it need not search again for an index
// that the op stored.
//
//   let best = argmax(x[k] for k < N); index = best   =>   let best = index
#pragma once

#include "jit/derive/walk.h"
#include "jit/ir/op.h"

namespace og {

/// Where a block names a bool, an `argmax` or an `argmin` and stores it with `=` in one of `given`,
/// reads it from there. Any other search of the block through the same terms (the `min` beside an
/// `argmin`) is narrowed to that index. Other ints are computed again, since an output of 32 bits
/// may have wrapped them.
Block read_back(Block body, const Names& given);

}  // namespace og
