// From a Program to kernels: which nests run together, and how each kernel is placed.
#pragma once

#include "jit/lower/code.h"
#include "jit/schedule/search.h"

namespace og {

struct ScheduledKernel {
  Kernel kernel;
  Choice choice;
  KernelCode code;
};

struct Schedule {
  std::vector<BufferRef> cleared;
  std::vector<AccessSite> sites;
  std::vector<ScheduledKernel> kernels;  // In the order in which they run.
  bool scalar_libm = false;              // As in the Program.
};

/// Whether the inputs and the outputs start on 16 bytes.
struct Alignment {
  bool assumed;  // By the choice of placements, which decides the order of sums.
  bool actual;   // By the code.
};

/// Takes a flattened program. With a seed, fuses and places at random instead of by cost.
Schedule schedule(Program program, const Target& target, Alignment aligned,
                  std::optional<std::uint64_t> seed);

}  // namespace og
