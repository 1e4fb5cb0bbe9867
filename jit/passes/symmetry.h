// A total over `i` and `j` whose term is unchanged by swapping them needs only half the pairs.
//
// Both loops are cut into tiles, and each tile meets the half of the tiles that follow it around a
// circle. Unlike a triangle, that leaves every loop with a fixed extent, and every block with the
// same work.
#pragma once

#include "jit/program/program.h"

namespace og {

Program use_symmetry(Program program);

}  // namespace og
