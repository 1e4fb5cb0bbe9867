// From a recurrence to the statements of one kernel. Sweeps become loops. Each store goes through
// `distribute` as a small kernel of its own, in which the instances and the steps are known
// numbers.
//
//   for each r: sweep t              r = block
//     h[n] = h[n] + x[r, t, n]  =>   for t: h_own[0] = h_own[0] + x[r, t, thread]
#pragma once

#include "jit/lower/code.h"
#include "jit/program/program.h"
#include "jit/team/policy.h"

namespace og {

/// `aligned` says that inputs and outputs start on 16 bytes.
KernelCode lower_team(Recurrence recurrence, const TeamPolicy& policy, bool aligned,
                      Scratch& scratch);

}  // namespace og
