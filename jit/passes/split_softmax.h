// A sum of exponentials that are shifted by their largest exponent takes two sweeps. A row that is
// too long for registers then comes from memory twice. So each run of terms is shifted by its own
// largest, and the runs' sums are scaled to the row's.
//
//   top = max(x[k] for k < N)                 tops[r] = max(x[k] for k in run r)
//   sum(exp(x[k] - top) for k < N)      =>    sums[r] = sum(exp(x[k] - tops[r]) for k in run r)
//                                             top = max(tops[r] for r)
//                                             sum(sums[r] * exp(tops[r] - top) for r)
//
// A derivative is left as it is, in one kernel with no scratch. Its sums are usually kept for it.
#pragma once

#include "jit/program/alternatives.h"
#include "jit/program/program.h"

namespace og {

/// A row of middling length is split with kFoldByRuns.
/// With `is_forced`, tests get runs that are short enough for their sizes.
Program split_softmaxes(Program program, bool is_forced, Alternatives& alternatives);

}  // namespace og
