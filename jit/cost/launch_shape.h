// The geometry that follows from a placement: the number of blocks, how much of each axis one warp
// and one block cover, and the loops that are left for a thread.
//
// For `y[r, d]` with 8 threads on `d`, and `r` spread in blocks of 128 threads, a team is 8
// threads. So a warp covers 4 values of `r`, and a block 16. Coalescing is judged on the first of
// those tiles, and reuse in L1 on the second.
#pragma once

#include <array>
#include <bit>
#include <utility>

#include "jit/cost/demand.h"

namespace og {

template <class Body>
void for_each_axis(const AxisSet& axes, Body body) {
  for (std::uint64_t rest = axes.to_ullong(); rest != 0; rest &= rest - 1) {
    body(static_cast<std::size_t>(std::countr_zero(rest)));
  }
}

struct AxisUse {
  Counts counts;
  double threads_in_warp;  // How many values of its `threads` digit one warp holds...
  double teams_in_warp;    // ...and of its `spread` digit.
  double threads_below;    // How many threads apart the values of the first of those are...
  double teams_below;      // ...and those of the second.
  double warps_in_block;   // How many warps of a block differ in it alone.
  double span_in_block;    // The iterations that one block does.
  double span_at_once;     // Those of them that lie together in one trip of its serial loop.
  bool has_tail;           // The digits do not divide the extent, so the last tile is partial.
};

/// How many instances of a value one thread holds, given the axes that the value depends on.
struct Copies {
  double unrolled = 1;
  double lanes = 1;
  double in_registers = 1;  // Without SIMD, each lane of each unrolled copy takes a register.
  bool has_tail = false;
  bool are_all_points = true;  // The thread has a copy for every point of those axes.
};

/// Loops are numbered as the profile's places are. A place whose axis has no serial trips under
/// this placement is no loop, and counts as the one around it. Loop 0 is the kernel's body.
class LaunchShape {
 public:
  LaunchShape(const Workload& workload, const Placement& placement);

  [[nodiscard]] const AxisUse& axis(std::size_t index) const { return axes_[index]; }
  [[nodiscard]] double blocks() const { return blocks_; }
  /// A thread's overhead: for splitting its id into digits, and for counting its loops.
  [[nodiscard]] double instructions() const { return instructions_; }
  /// How often the loop's body runs in one thread, counting the loops around it.
  [[nodiscard]] double trips(std::size_t loop) const { return loops_[loop].trips; }
  [[nodiscard]] Copies copies_of(const AxisSet& axes) const;
  /// The innermost loop that something evaluated at `place` cannot be hoisted out of.
  [[nodiscard]] std::size_t loop_of(std::size_t place, const AxisSet& axes) const;

  /// Calls `body` with each distinct loop of the usage, and how many of its places fall there.
  template <class Body>
  void for_each_loop(const Usage& usage, Body body) {
    for (const std::size_t place : usage.places) ++loops_[loop_of(place, usage.axes)].places;
    for (const std::size_t place : usage.places) {
      const std::size_t loop = loop_of(place, usage.axes);
      if (const int places = std::exchange(loops_[loop].places, 0)) body(loop, places);
    }
  }

  /// Counts instructions that stand once in the text of a loop.
  void issue(std::size_t loop, double instructions, Demand& demand) const {
    demand.instructions += instructions * trips(loop);
    demand.code += instructions;
  }

 private:
  struct Loop {
    double trips;
    std::size_t first;
    int places;  // Of the usage at hand.
  };

  void lay_out_axes();
  void lay_out_loops();

  const Workload& workload_;
  const Placement& placement_;
  std::array<AxisUse, kProfiledAxes> axes_;
  std::vector<Loop> loops_;  // One for each place.
  double blocks_ = 1;
  double instructions_ = 0;
};

}  // namespace og
