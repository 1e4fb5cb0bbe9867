// Another layout for a tensor that is sampled: read or added to many times over, at places that
// data decides, and alike for every channel.
//
// The channels are cut into groups as wide as a vector, which become the innermost axis of a copy.
// A sample is then one access for a whole group, and tasks that add to different groups share no
// cache line.
#pragma once

#include "jit/optimize/program.h"

namespace og {

Program repack(Program program, std::int64_t lanes);

}  // namespace og
