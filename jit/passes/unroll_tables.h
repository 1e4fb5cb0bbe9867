// Unrolls the short loops that pick the entries of an array literal, such as a filter's taps or a
// lattice's directions, or the phases of a stride. Each copy then has constants where the loop had
// tests, and the scheduler sees the true strides. But threads can no longer share such a loop, so
// this is kUnrollTables.
//
//   y[i] = sum(x[i + r] * (2 if r == 0 else 3) for r < 2)   =>   y[i] = x[i] * 2 + x[i + 1] * 3
#pragma once

#include "jit/program/alternatives.h"
#include "jit/program/program.h"

namespace og {

Program unroll_tables(Program program, Alternatives& alternatives);

}  // namespace og
