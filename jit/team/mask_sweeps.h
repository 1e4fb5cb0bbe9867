// Instances that run side by side must all take the same steps. So a sweep whose length comes from
// data, or that may stop, gets a fixed length and a guard. It ends early once no instance needs it.
//
//                                    count = n[r]
//   sweep t < n[r], until stop       sweep t < most, until t >= count
//     h = f(h)                  =>     h = f(h) if t < count
//     stop = h < 1                     count = 0 if t < count and h < 1
//
// The reverse of such a sweep has its shorter instances start late, so that all are at the same
// position.
#pragma once

#include "jit/program/program.h"

namespace og {

Program mask_sweeps(Program program);

}  // namespace og
