// Time goes in chunks. Before each, the whole team loads what its steps will read, with wide
// accesses along time, and computes from that whatever needs no state. What the steps write leaves
// the same way. So a step waits for no memory, and its costly functions are computed in parallel.
//
//                                    sweep c < T / 16
//   sweep t < T                        a[p] = exp(x[16 * c + p]) for p < 16
//     h = h * exp(x[t])        =>      sweep k < 16: h = h * a[k]; out[k] = h
//     y[t] = h                         y[16 * c + p] = out[p] for p < 16
#pragma once

#include "jit/program/program.h"
#include "jit/team/policy.h"

namespace og {

Program stage_chunks(Program program, const TeamPolicy& policy);

}  // namespace og
