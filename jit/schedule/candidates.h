// The placements that a search looks at: where it starts, and what it may change.
#pragma once

#include "jit/kernel/placement.h"

namespace og {

/// What a search takes into account besides the kernel.
struct Setting {
  Target target;
  DType arithmetic;
  bool aligned;
  double scratch_bytes;  // Left for partial results.
};

std::vector<std::size_t> source_order(const Kernel& kernel);

/// The order of the axes in memory, and then the same with another axis as the fastest.
std::vector<std::vector<std::size_t>> candidate_orders(const Kernel& kernel, DType arithmetic);

/// The first is always legal: outer loops across threads, and the rest serial.
std::vector<Placement> starting_placements(const Kernel& kernel,
                                           const std::vector<std::size_t>& order,
                                           const Setting& setting);

/// The splits that differ from `split` in one digit, or by moving a factor between two.
std::vector<Split> neighbours(const Axis& axis, const Split& split, const Setting& setting);

/// The choices for Placement::smallest_block.
std::vector<int> block_sizes(const Target& target);

}  // namespace og
