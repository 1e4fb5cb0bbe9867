// A placement maps each iteration of a kernel's loops to a block, a thread, a loop trip and a
// vector lane. It plays the part of a Halide schedule: with the nest, it determines the generated
// code.
//
// Each axis is strip-mined into five levels, as a number is written in digits. From the most
// significant down:
//
//   spread   among teams: groups of threads in a GPU's blocks, or tasks on the CPU
//   serial   a loop in one thread
//   unroll   copies in one thread, in registers
//   threads  among the threads of a team: the lanes of a warp first, then the warps of a block
//   vector   the lanes of one 16-byte access or SIMD register
//
// For example, `d < 4096` with unroll 2, threads 128 and vector 4, and not spread, leaves a serial
// loop of 4 trips:
//
//   d = 1024 * trip + 512 * copy + 4 * thread + lane
//
// `threads` is just above `vector` so that a warp's accesses along that axis are coalesced.
//
// A team is the threads that the `threads` digits of all axes make together; only they can share a
// fold. A block holds as many teams as fit, so an elementwise op has teams of one thread, and fills
// its warps whatever its extents are.
#pragma once

#include <cmath>
#include <vector>

#include "jit/kernel/kernel.h"

namespace og {

constexpr int kWarp = 32;
constexpr int kLargestBlock = 512;

/// The digits of one axis.
struct Split {
  /// The most significant digit takes whatever the others leave: it is the spread one if this is
  /// set, and otherwise the serial one, in which case `serial` is not used.
  bool spread = false;
  int serial = 1;
  int unroll = 1;
  int threads = 1;  // A power of two.
  int vector = 1;   // Above 1 on at most one axis.

  /// The iterations that a team does in one trip of the serial loop.
  [[nodiscard]] int tile() const { return unroll * threads * vector; }

  friend bool operator==(const Split&, const Split&) = default;
};

struct Placement {
  std::vector<Split> splits;  // For each axis.
  /// The axes from the slowest to the fastest, for nesting loops and for numbering threads.
  std::vector<std::size_t> order;
  int smallest_block = 1;  // In threads. Smaller teams are packed into blocks of this size.

  // Both count threads.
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

/// Whether it asks of each axis only what that allows, in blocks that the target can launch.
bool is_legal(const Kernel& kernel, const Placement& placement, const Target& target);

/// The loops of a store in the order in which a thread nests them: those that choose the element,
/// then those that it folds.
struct LoopOrder {
  Values placing;
  Values folded;
};
LoopOrder loop_order(const Kernel& kernel, const std::vector<std::size_t>& order,
                     const Store& store);

/// Whether two threads may add to the same element of an accumulating store, which then needs
/// atomics.
bool may_collide(const Kernel& kernel, const Placement& placement, const Store& store);

}  // namespace og
