// A total over `i` and `j` whose term is unchanged by swapping them needs only half the pairs.
//
// Both loops are cut into tiles, and each tile meets the half of the tiles that follow it around a
// circle. Unlike a triangle, that leaves every loop with a fixed extent, and every block with the
// same work.
//
//   sum(f(i, j) for i < N, j < N)
//     =>   sum(weight * f(tile * 32 + i, (tile + ahead) % T * 32 + j)
//              for tile < T, ahead <= T / 2, i < 32, j < 32)     # The weight is mostly 2.
#pragma once

#include "jit/program/program.h"

namespace og {

Program use_symmetry(Program program);

}  // namespace og
