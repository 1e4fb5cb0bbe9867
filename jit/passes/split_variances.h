// A variance needs the mean first, so a group that is too large for registers is read twice. With
// kFoldByRuns each run of terms is centred on its own mean, and the two are corrected after.
// Unlike the mean of squares less the square of the mean, this cancels nothing.
//
//                                          sums[r] = sum(x[k] for k in run r)
//   mean = sum(x[k] for k < N) / N         squares[r] = sum((x[k] - sums[r] / n) ** 2 for k in it)
//   sum((x[k] - mean) ** 2 for k < N)  =>  mean = sum(sums[r] for r) / N
//                                          sum(squares[r] + n * (sums[r] / n - mean) ** 2 for r)
#pragma once

#include "jit/program/alternatives.h"
#include "jit/program/program.h"

namespace og {

/// With `is_forced`, tests get runs that are short enough for their sizes.
Program split_variances(Program program, bool is_forced, Alternatives& alternatives);

}  // namespace og
