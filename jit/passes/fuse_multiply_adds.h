// Fused multiply-adds. The external compilers are told to make none, because they cannot know
// which arithmetic must stay exact.
#pragma once

#include "jit/program/program.h"

namespace og {

Program fuse_multiply_adds(Program program);

}  // namespace og
