// The chain rule works on one operation at a time, and uses its operands and result again. Naming
// each of them keeps the derivative as small as the op.
//
//   y += sin(a * b)   =>   let t = a * b; let u = sin(t); y += u
#pragma once

#include "jit/derive/activity.h"
#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// Splits the active expressions of `block`, though not of the blocks within it. Afterwards an
/// active write adds a variable, and an active let holds a variable, a read, a primitive of
/// variables and literals, or a select, which stays whole because it guards its sides.
Block split(const Block& block, Activity& activity, NameSupply& names);

}  // namespace og
