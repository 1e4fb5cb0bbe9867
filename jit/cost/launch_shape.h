// The shape that a placement gives a kernel: how far each axis reaches in a warp and in a block,
// and which loops are left for a thread to run.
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
  double threads_in_warp;
  double teams_in_warp;
  double span_in_block;
  double span_at_once;  // The part of that which lies together in one trip of its loop.
  bool has_tail;
};

/// How often a thread holds something that depends on certain axes.
struct Copies {
  double unrolled = 1;
  double lanes = 1;
  double in_registers = 1;  // A GPU thread does the lanes of a vector one by one.
  bool has_tail = false;
};

/// A loop is known by the first of the profile's places that it is, once the loops of a single trip
/// are gone. Loop 0 is the kernel's body.
class Tiling {
 public:
  Tiling(const Workload& workload, const Placement& placement);

  [[nodiscard]] const AxisUse& axis(std::size_t index) const { return axes_[index]; }
  [[nodiscard]] double blocks() const { return blocks_; }
  /// That a thread spends on finding its digits and on running its loops.
  [[nodiscard]] double instructions() const { return instructions_; }
  /// With those of the loops around it.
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
