// Each store of a step makes the range checks of all that it reads, and so repeats those of the
// stores before it. Only the first failure is reported, so each condition needs checking once.
//
//   a += x[k[t]] after check(k[t] < N)        a += x[k[t]] after check(k[t] < N)
//   b += w[k[t]] after check(k[t] < N)   =>   b += w[k[t]]
#pragma once

#include "jit/program/program.h"

namespace og {

Program check_once(Program program);

}  // namespace og
