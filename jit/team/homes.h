// Where each local of a recurrence lives.
//
//   private   each thread has an array of just the elements that it computes, usually in registers.
//             That needs every access to be of the thread's own elements
//   shared    in the block's shared memory, if there is room
//   scratch   otherwise
#pragma once

#include <vector>

#include "jit/lower/code.h"
#include "jit/team/divide_store.h"

namespace og {

/// Replaces the locals of `body`. `divisions` are those of its stores, in the order written, and
/// `team` stands for the team's number. Gives the arrays that the kernel must declare.
std::vector<LocalArray> give_homes(Body& body, const std::vector<Division>& divisions,
                                   const Team& team, const Value& number, const Target& target,
                                   Scratch& scratch);

}  // namespace og
