// Another layout for a tensor that is sampled: read or added to many times over, at places that
// data decides, and alike for every channel.
//
// The channels become the innermost axis of a copy, so that a sample is one access for many of
// them. On the CPU they are cut into groups of `lanes` first, so that tasks that add to different
// groups share no cache line. A GPU has no `lanes`, and lower_scatters has laid out what its
// threads add to. Where scratch has no room, the copy of an input waits for a tensor whose place it
// can take.
//
//                                       x_packed[w, c] = x[c, w]
//   y[k, c] = x[c, at[k]]         =>    y[k, c] = x_packed[at[k], c]
#pragma once

#include "jit/program/alternatives.h"
#include "jit/program/program.h"

namespace og {

/// It guesses from the count of samples. With kOtherPacking, a GPU does the opposite, and the
/// CPU also transposes one operand of a fold over all pairs of vectors.
Program repack(Program program, std::optional<std::int64_t> lanes, Alternatives& alternatives);

}  // namespace og
