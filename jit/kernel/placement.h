// A placement says where each point of a kernel's loops runs. A kernel is a nest and a placement,
// and nothing else.
//
// Each axis is split into digits. From the most significant down:
//
//   spread   among teams: groups of threads in a GPU's blocks, or tasks on the CPU
//   serial   a loop in one thread
//   unroll   copies in one thread, in registers
//   threads  among the threads of a team: the lanes of a warp first, then the warps of a block
//   vector   the lanes of one 16-byte access or SIMD register
//
// A block holds as many teams as fit, so axes that need no team fill warps whatever their extents.
#pragma once

#include <cmath>
#include <vector>

#include "jit/kernel/kernel.h"

namespace og {

constexpr int kWarp = 32;
constexpr int kLargestBlock = 512;

struct Split {
  /// The most significant digit takes whatever the others leave: it is the spread one if this is
  /// set, and otherwise the serial one, in which case `serial` is not used.
  bool spread = false;
  int serial = 1;
  int unroll = 1;
  int threads = 1;  // A power of two.
  int vector = 1;   // Above 1 on at most one axis.

  [[nodiscard]] int tile() const { return unroll * threads * vector; }

  friend bool operator==(const Split&, const Split&) = default;
};

struct Placement {
  std::vector<Split> splits;  // For each axis.
  /// The axes from the slowest to the fastest, for nesting loops and for numbering threads.
  std::vector<std::size_t> order;
  int smallest_block = 1;

  [[nodiscard]] int team() const;
  [[nodiscard]] int block() const { return std::max(team(), smallest_block); }

  friend bool operator==(const Placement&, const Placement&) = default;
};

/// The sizes of the two digits that depend on the extent, at its typical value.
struct Counts {
  double spread;
  double serial;
};
inline Counts counts_of(const Axis& axis, const Split& split) {
  if (!split.spread) return {1, axis.parts_of(split.tile())};
  return {axis.parts_of(static_cast<double>(split.tile()) * split.serial),
          static_cast<double>(split.serial)};
}

bool is_legal(const Kernel& kernel, const Placement& placement, const Target& target);

/// The loops of a store in the order in which a thread nests them: those that choose the element,
/// then those that it folds.
struct LoopOrder {
  Values placing;
  Values folded;
};
LoopOrder loop_order(const Kernel& kernel, const std::vector<std::size_t>& order,
                     const Store& store);

/// Whether two threads may add to the same element of an accumulating store.
bool may_collide(const Kernel& kernel, const Placement& placement, const Store& store);

}  // namespace og
