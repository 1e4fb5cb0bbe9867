// Bounds on one compile. Lets and arrays are inlined, so a short op can make values that are far
// deeper and more numerous than its text. Every pass builds values and recurses over them, so
// counting them where they are built bounds the time, the memory and the stack of all.
#pragma once

#include <functional>

#include "jit/ir/op.h"

namespace og {

/// Runs a compile of `op`. If its values are too deep for the caller's stack, it is abandoned and
/// run again on a thread with a larger one. Throws ArgumentError past a limit of jit/ir/limits.h.
void with_bounded_effort(const Op& op, const std::function<void()>& compile);

/// Runs one of a few trials, of which at most one is kept. It may take all that is left of the
/// bound, and gives that back.
void as_a_trial(const std::function<void()>& trial);

/// Counts a new value against the compile that this thread is running, if any.
void count_value(int height);

}  // namespace og
