// From a Program to kernels: which nests run together, and how each kernel is placed.
#pragma once

#include "jit/schedule/code.h"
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
};

/// Takes a flattened program. With a seed, fuses and places at random instead of by cost.
Schedule schedule(Program program, const Target& target, bool aligned,
                  std::optional<std::uint64_t> seed);

}  // namespace og
