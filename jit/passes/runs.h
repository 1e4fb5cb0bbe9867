// Cutting the loop of a long fold into runs, each of which a team can sweep twice in registers.
#pragma once

#include "jit/value/substitute.h"

namespace og {

struct Runs {
  Value run;   // The loop over the runs.
  Value step;  // The loop within one.
  Value exists;
  Value length;  // Of this run, which may be the last.
  Substitution in_run;
};

/// Replaces `loop`. Of the lengths near `wanted` it takes one that divides the loop, if there is
/// one, since that needs no test for the end. The new loops differ from those in `taken`.
Runs cut_into_runs(const Value& loop, std::int64_t wanted, Values taken);

}  // namespace og
