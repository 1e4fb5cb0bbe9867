// A lattice whose cells need only those above and to the left runs by diagonals, and the cells of
// one diagonal in parallel.
//
//   sweep i < N: sweep j < M                     sweep d < N + M - 1
//     r[i, j] += f(r[i - 1, j], r[i, j - 1])  =>   r[i, d - i] += ... for i < N if 0 <= d - i < M
#pragma once

#include "jit/program/program.h"

namespace og {

/// With `enough_instances`, those keep the device busy, and a lattice stays as it is.
Program skew_lattices(Program program, double enough_instances);

}  // namespace og
