// From a Program to kernels: which nests run together, and how each kernel is placed. Two nests are
// fused where the cost model prices one kernel below two.
//
//   nest: a[i] = x[i] + 1          kernel: a[i] = x[i] + 1; b[i] = x[i] * 2
//   nest: b[i] = x[i] * 2    =>    place i: spread 4096, vector 4
#pragma once

#include <span>
#include <variant>

#include "jit/lower/code.h"
#include "jit/schedule/search.h"

namespace og {

/// Which placement a kernel takes: a rank among its runners-up, or the very placement, which must
/// be legal. Rank 0, and one past the last runner-up, is the cheapest.
using Pick = std::variant<int, Placement>;

/// That of a nest with fixed loops has no axes, and an empty placement.
struct ScheduledKernel {
  Kernel kernel;
  Choice choice;
  KernelCode code;
  Setting setting;  // That it was placed in.
  /// It combines the partial results of a kernel before it, whose cost includes it.
  bool is_finishing = false;
};

struct Schedule {
  std::vector<BufferRef> cleared;
  std::vector<AccessSite> sites;
  std::vector<ScheduledKernel> kernels;  // In the order in which they run.
  bool scalar_libm = false;              // As in the Program.
};

struct PlacedKernel {
  const Kernel& kernel;
  const Placement& placement;
};

/// The passes over one kernel. They run inside the scheduler, since it prices what the first gives,
/// and has to schedule what the second leaves.
struct KernelPasses {
  struct Lowered {
    KernelCode code;
    std::vector<Nest> finishing;  // These add up its partial results.
  };

  std::function<Nest(Nest)> before_placing;
  std::function<Lowered(const PlacedKernel&, Scratch&)> lower;
  std::function<KernelCode(const Recurrence&, Scratch&)> lower_recurrence;
  std::function<KernelCode(const Nest&, Scratch&)> lower_tiles;
};

/// Takes a flattened program. `aligned` says to choose for inputs and outputs that start on 16
/// bytes. With a seed, it fuses and places at random instead of by cost. `picks` is as in
/// CompileOptions.
Schedule schedule(Program program, const Target& target, bool aligned,
                  std::optional<std::uint64_t> seed, std::span<const Pick> picks,
                  const KernelPasses& passes);

}  // namespace og
