// The arithmetic of a placement: each axis's variable from a thread's numbers and loops.
#pragma once

#include "jit/schedule/placement.h"
#include "jit/schedule/thread_program.h"

namespace og {

struct AxisDigits {
  Value spread;
  Value spread_count;
  Values serial;  // Outermost first. A long loop is two, so that its sums go in blocks.
  Value thread;
  unsigned thread_bits;  // Of the thread's number, which make up `thread`.

  /// One for each unrolled copy. Past the end of the axis a copy repeats a point that exists, so
  /// that what it reads is in range, and is not valid.
  struct Copy {
    Value position;
    Value valid;
  };
  std::vector<Copy> copies;
};

struct Digits {
  ThreadIds ids;
  Value team_exists;             // The last block may have more teams than there is work for.
  std::vector<AxisDigits> axes;  // Without copies for a dynamic axis.
};

Digits lay_out_digits(const Kernel& kernel, const Placement& placement);

/// The number of the variable for a thread's loop over an axis, or for the outer half of one.
inline std::int64_t serial_number(std::size_t axis, bool outer = false) {
  return -4 - 2 * static_cast<std::int64_t>(axis) - (outer ? 1 : 0);
}

}  // namespace og
