// The search space of placements: the loop orders and placements that a search starts from, and the
// moves that it may make.
//
// A move changes the split of one axis. From `unroll 4, threads 32` it may go to `unroll 4, threads
// 64`, which changes one digit, or to `unroll 2, threads 64`, which keeps the tile and moves a
// factor between two. Candidates need not be legal: the search tests that.
#pragma once

#include "jit/cost/machine.h"
#include "jit/kernel/placement.h"

namespace og {

/// What a search takes into account besides the kernel.
struct Setting {
  Target target;
  DType arithmetic;
  bool aligned;          // The inputs and outputs start on 16 bytes.
  double scratch_bytes;  // Left for partial results.
  Machine machine = machine_for(target);
};

/// The axes as the kernel lists them.
std::vector<std::size_t> source_order(const Kernel& kernel);

/// The axes by falling stride, and then that order with one other axis moved innermost.
std::vector<std::vector<std::size_t>> candidate_orders(const Kernel& kernel, DType arithmetic);

/// The first is always legal: a thread for each element stored, with its folds as serial loops. The
/// others add a vector or a team along the innermost axis, or spread the folds too.
std::vector<Placement> starting_placements(const Kernel& kernel,
                                           const std::vector<std::size_t>& order,
                                           const Setting& setting);

/// The splits that differ from `split` in one digit, or by moving a factor between two.
std::vector<Split> neighbours(const Axis& axis, const Split& split, const Setting& setting);

/// The choices for Placement::smallest_block.
std::vector<int> block_sizes(const Target& target);

}  // namespace og
