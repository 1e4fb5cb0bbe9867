// Has the host multiply the sizes and the constant in each term of an address.
//
// NVIDIA's assembler, 12.6 to 13.5 at least, turns `(a * u) << k` into `a * (u << k)` when `u` is
// the same in every thread. Where one `u` meets two shifts, it can take the wrong one. A stride
// that arrives whole is never shifted.
//
//   x[4 * i * W + j]   =>   x[i * from_host(4 * W) + j]
#pragma once

#include "jit/lower/thread_program.h"

namespace og {

ThreadProgram pass_size_products(ThreadProgram program);

}  // namespace og
