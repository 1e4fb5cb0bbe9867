// `int(x)` has 64 bits, and index arithmetic is twice as fast in 32. A conversion may stop at 2^30
// instead if its real never gets there, or if every result is the same for all ints beyond that,
// as it is for one that is clamped, or only compared with a size and used as an index. So may an
// int that is loaded, if much arithmetic follows from it.
//
//   x[int(t) + 1] ?? 0       =>   x[narrow_int(t) + 1] ?? 0
//   clamp(int(t), 0, 255)    =>   clamp(narrow_int(t), 0, 255)
//   int(t) % 7               stays
#pragma once

#include "jit/program/program.h"

namespace og {

Program narrow_conversions(Program program);

}  // namespace og
