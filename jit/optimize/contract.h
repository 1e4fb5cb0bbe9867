// Fused multiply-adds. The external compilers are told to make none, because they cannot know
// which arithmetic must stay exact.
#pragma once

#include "jit/optimize/fold.h"
#include "jit/optimize/program.h"

namespace og {

Program contract(Program program);

/// One step of a fold, fused if it adds a product. No jump relies on the rounding of a fold.
/// On a machine with `predicates`, a term that may be left out takes its condition outside the
/// addition, where it is free.
Partial accumulate(Combine how, const Partial& total, const Partial& term, bool predicates);

}  // namespace og
