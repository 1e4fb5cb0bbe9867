// The arithmetic of a placement: each axis's variable from a thread's numbers and loops.
#pragma once

#include "jit/kernel/placement.h"
#include "jit/lower/thread_program.h"

namespace og {

/// The rounding error of a sum grows with the length of its innermost loop.
constexpr std::int64_t kLongestRun = 512;
/// Of a loop whose length is not known, and so not divided evenly.
constexpr std::int64_t kDynamicRun = 256;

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

ThreadIds thread_ids(const Value& blocks, int threads, int lanes);

Digits lay_out_digits(const Kernel& kernel, const Placement& placement);

/// Gives a dynamic axis its one copy and its loops: one, or for a fold that may be long, a loop
/// over runs and a loop within each. Its threads take turns at the `whole` extent.
void loop_dynamically(AxisDigits& digits, std::size_t axis, const Value& whole,
                      std::string_view label, bool folds);

/// The number of the variable for a thread's loop over an axis, or for the outer half of one.
inline std::int64_t serial_number(std::size_t axis, bool outer = false) {
  return -4 - 2 * static_cast<std::int64_t>(axis) - (outer ? 1 : 0);
}
/// Whether a thread's loop is such an outer half.
inline bool counts_runs(const Value& loop) {
  return loop->loop <= serial_number(0) && loop->loop % 2 != 0;
}

}  // namespace og
