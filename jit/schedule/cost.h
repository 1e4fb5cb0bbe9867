// The one cost model: the cycles that a placement would take, from its instructions, the lines and
// sectors that it moves, its atomics, its registers, and whether it has enough threads in flight to
// hide the latency of memory. Nothing is ever timed.
#pragma once

#include "jit/schedule/machine.h"
#include "jit/schedule/profile.h"

namespace og {

struct Cost {
  /// Infinite if the placement needs more shared memory or scratch than there is.
  double cycles;
  double instructions;  // Of all threads.
  double partial_bytes;
};

class CostModel {
 public:
  CostModel(const Kernel& kernel, Profile profile, const Target& target, bool aligned,
            double scratch_bytes);

  [[nodiscard]] Cost of(const Placement& placement) const;

 private:
  class Pricing;

  const Kernel& kernel_;
  Profile profile_;
  Target target_;
  Machine machine_;
  bool aligned_;
  double scratch_bytes_;
  double bytes_moved_;
};

}  // namespace og
