// Settles which `=` of an element is the last, so that the writes no longer need an order.
//
//   for t < T, d < D { y[at[t], d] = x[t, d] }
//
// becomes a search, which leaves out the axes that play no part, and the write under a guard:
//
//   for t < T { last[at[t], 0] max= t }
//   for t < T, d < D { if last[at[t], 0] == t { y[at[t], d] = x[t, d] } }
//
// A `+=` is kept only if no `=` of its element follows it.
#pragma once

#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// `body` declares `target`, or is an op's and `target` an output. It reads no output.
Block keep_last_writes(Block body, const Acc& target, NameSupply& names);

}  // namespace og
