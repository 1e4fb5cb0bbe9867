// A GPU for machines that have none. Generated CUDA is compiled by the host compiler and run in a
// process of its own under AddressSanitizer, with each allocation at its exact size.
//
// Beyond giving the results, it catches an access out of bounds or misaligned, a data race in
// global or shared memory, a shuffle or barrier that threads diverge at, and a launch that a GPU
// would refuse. Unwritten shared memory reads as NaN.
#pragma once

#include "jit/runtime/device/context.h"
#include "jit/support/error.h"

namespace og::test {

/// A kernel did not compile, or was caught. The message has the compiler's or sanitizer's words.
struct EmulationError : Error {
  using Error::Error;
};

/// Its target is an sm_90. A range error comes from the run that caused it. For one thread only.
const Context& emulated_context();

}  // namespace og::test
