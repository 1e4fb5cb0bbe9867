// What a kernel moves to and from memory, if the caches catch every element that it touches twice.
#pragma once

#include <vector>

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

/// An axis that is broadcast counts once.
double bytes_in(const Buffer& buffer);

}  // namespace og
