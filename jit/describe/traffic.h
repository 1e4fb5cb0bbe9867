// The `moves` figures of `explain`: a kernel's DRAM traffic if the caches catch all reuse within
// it, so that each element that it touches moves once. Unlike cost/traffic.h, it ignores
// coalescing.
#pragma once

#include <vector>

#include "jit/program/bytes.h"
#include "jit/schedule/schedule.h"

namespace og {

/// All of a kernel's reads of one tensor, or all its writes.
struct TensorUse {
  struct Access {
    Value address;
    Value mask;
  };

  BufferRef buffer;
  /// In terms of the kernel's axes. Partial results have none: they appear after placement.
  std::vector<Access> accesses;
  bool both_ways = false;  // Each element is both read and written, as by an add.
  double bytes = 0;        // Of the distinct elements.
};

std::vector<TensorUse> tensor_uses(const ScheduledKernel& scheduled);

double bytes_moved(const std::vector<TensorUse>& uses);

}  // namespace og
