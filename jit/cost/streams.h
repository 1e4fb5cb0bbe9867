// How a kernel's accesses move through memory as its axes advance.
#pragma once

#include "jit/cost/profile.h"

namespace og {

struct MemoryAccess {
  BufferRef buffer;
  Stream::Direction direction;
  Usage usage;
  Value address;
  Value mask;
};

AxisSet axes_of(const Kernel& kernel, const Values& variables);

std::vector<Stream> group_into_streams(const Kernel& kernel,
                                       const std::vector<MemoryAccess>& accesses);

}  // namespace og
