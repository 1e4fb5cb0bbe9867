// Applying a placement: from a nest to what one thread does.
//
// Each variable becomes its digits. A fold is done digit by digit, each at its own level: copies in
// registers, a loop in the thread, then lanes, shuffles and shared memory. What is left over the
// spread digits goes to scratch as partial results, which a later nest adds up in a fixed order.
//
//   y[r] = sum(x[2 * r + k] for k < 2)         t = x[2 * (thread // 2) + thread % 2]
//   place r: spread, k: 2 threads        =>    y[thread // 2] = t + shuffle(t, 1) if thread % 2 ==
//   0
#pragma once

#include "jit/kernel/placement.h"
#include "jit/lower/thread_program.h"

namespace og {

struct Distributed {
  ThreadProgram program;
  std::vector<Nest> finishing;  // Flattened, and independent of each other.
};

/// `aligned` says that inputs and outputs start on 16 bytes, as scratch always does.
/// `overwritten` are read where the kernel writes, and so only for points that a thread stores.
Distributed distribute(const Kernel& kernel, const Placement& placement, const Target& target,
                       bool aligned, Scratch& scratch,
                       const std::vector<BufferRef>& overwritten = {});

}  // namespace og
