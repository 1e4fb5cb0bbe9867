// A GPU's compiler does not move a load from shared memory past a store to it, so each step of a
// chunk would wait for its own loads. Instead a thread takes a few steps' worth of each table into
// registers, as vectors, and puts its results back the same way.
//
//   sweep k < 32                    sweep g < 8
//     h = h * a[k]                    a_now[p] = a[4 * g + p] for p < 4
//     out[k] = h             =>       sweep k < 4, unrolled: h = h * a_now[k]; out_now[k] = h
//                                     out[4 * g + p] = out_now[p] for p < 4
#pragma once

#include "jit/program/program.h"
#include "jit/team/policy.h"

namespace og {

Program group_steps(Program program, const TeamPolicy& policy);

}  // namespace og
