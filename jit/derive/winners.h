// The derivative of `max=` and `min=`. Only the winner of each element has a slope, so once every
// other term is under `stop_gradient`, such a write is differentiated as a `+=` is.
//
//   for e < E { y[k[e]] max= x[e] }
//
// becomes three loops: the extreme, the first term that reaches it, and the write itself.
//
//   for e < E { top[k[e]] max= stop_gradient(x[e]) }
//   for e < E { if x[e] == top[k[e]] or isnan(x[e]) { first[k[e]] min= e } }
//   for e < E { y[k[e]] max= x[e] if first[k[e]] == e else stop_gradient(x[e]) }
//
// Where the terms of one element differ in several loops or statements, each of those takes a
// search of its own, from the outermost in.
#pragma once

#include "jit/derive/activity.h"
#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// Rewrites the extremes through which a derivative of `op` passes. `body` stands for the op's own,
/// reads none of its real outputs, and has been analysed by `activity`.
Block pick_winners(const Op& op, Block body, Activity& activity, NameSupply& names);

}  // namespace og
