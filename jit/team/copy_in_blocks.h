// Many atomics on a few elements queue for them in L2. So each block adds its share of the terms to
// a copy in shared memory, and only that copy to the tensor. Clearing, adding and emptying come in
// order, with barriers between, which makes the nest a recurrence.
//
//                                   for each block < 1000
//                                     own[k] = 0 for k < K
//   h[t[i]] += x[i] for i    =>       sweep c < 8
//                                       own[t[i]] += x[i] for i in the block's chunk c
//                                     h[k] += own[k] for k < K
//
// If there is room, the copy has several slots for each element, which neighbouring threads take in
// turn. They then seldom wait for each other, even if all their terms go to one element.
#pragma once

#include "jit/program/program.h"
#include "jit/team/policy.h"

namespace og {

/// Rewrites the nests that `lower_scatters` has marked.
Program copy_in_blocks(Program program, const TeamPolicy& policy);

}  // namespace og
