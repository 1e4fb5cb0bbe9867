#include "jit/cost/demand.h"

#include <algorithm>
#include <cmath>

#include "jit/cost/launch_shape.h"
#include "jit/cost/traffic.h"

namespace og {
namespace {

class Tally {
 public:
  Tally(const Workload& workload, const Placement& placement)
      : workload_(workload),
        machine_(workload.machine),
        placement_(placement),
        shape_(workload, placement),
        demand_{.blocks = shape_.blocks(),
                .instructions = machine_.prologue_instructions + shape_.instructions()} {}

  Demand run() && {
    for (const Arithmetic& arithmetic : workload_.profile.arithmetic) add(arithmetic);
    for (const Folding& folding : workload_.profile.foldings) add(folding);
    add_traffic(workload_, placement_, shape_, demand_);
    demand_.registers +=
        machine_.base_registers + machine_.registers_per_root_of_code * std::sqrt(demand_.code);
    return demand_;
  }

 private:
  void add(const Arithmetic& arithmetic) {
    const Copies copies = shape_.copies_of(arithmetic.usage.axes);
    // With a tail, each copy clamps its own position.
    const double affine = arithmetic.affine_instructions *
                          (copies.has_tail ? 2 * copies.unrolled : 1 + copies.unrolled / 4);
    const double instructions = copies.are_all_points
                                    ? arithmetic.instructions
                                    : arithmetic.instructions + arithmetic.foldable_instructions;
    shape_.for_each_loop(arithmetic.usage, [&](std::size_t loop, auto /*places*/) {
      shape_.issue(loop, instructions * copies.in_registers + affine, demand_);
    });
  }

  void add(const Folding& folding) {
    const Copies copies = shape_.copies_of(folding.usage.axes);
    const double words = copies.in_registers * folding.words;
    double in_warp = 1;
    double threads = 1;
    double serial = 1;
    double parts = 1;
    double lanes = 1;
    double totals = words;
    double joins = 0;  // Copies are added up first, so their sum then takes a step of its own.
    for (const std::size_t axis : folding.over) {
      // Each loop has totals of its own, for each copy of the axes outside it.
      lanes *= placement_.splits[axis].vector;
      if (shape_.axis(axis).counts.serial > 1) {
        const double registers_per_vector = workload_.target.has_simd() ? 1 : lanes;
        demand_.registers += totals * registers_per_vector;
        const bool joined = folding.is_fma && placement_.splits[axis].unroll > 1;
        joins = joined ? totals * registers_per_vector : 0;
      }
      totals *= placement_.splits[axis].unroll;
      in_warp *= shape_.axis(axis).threads_in_warp;
      threads *= placement_.splits[axis].threads;
      serial *= shape_.axis(axis).counts.serial;
      parts *= shape_.axis(axis).counts.spread;
    }
    const double warps = threads / in_warp;
    const double shuffles = std::log2(in_warp);
    const double exchanges = shuffles + (warps > 1 ? 2 + warps : 0);
    const std::size_t loop = shape_.loop_of(folding.usage.places[0], folding.usage.axes);
    const double trips = shape_.trips(loop);
    shape_.issue(loop, 2 * words * (lanes - 1 + exchanges), demand_);
    demand_.instructions += trips * serial * joins;
    demand_.lines += trips * words * exchanges;
    demand_.waiting += trips * shuffles * machine_.shuffle_latency;
    if (warps > 1) {
      demand_.waiting += trips * copies.unrolled * machine_.barrier_latency;
      demand_.shared_bytes += words * 4 * placement_.block();
    }

    if (serial > 1 && !workload_.target.hides_latency())
      demand_.waiting += trips * serial * machine_.addition_latency;
    if (parts > 1 && folding.leaves_partials) add_partials(folding, parts);
  }

  void add_partials(const Folding& folding, double parts) {
    double results = 1;
    for_each_axis(folding.usage.axes,
                  [&](std::size_t axis) { results *= workload_.kernel.axes[axis].extent; });
    const double bytes = parts * results * folding.words * 4;
    demand_.partial_bytes += bytes + Scratch::kAlignment;
    // One team finishes each result, so a few results with many parts leave the device idle.
    const double busy = std::min(machine_.processors, std::ceil(results / 8));
    demand_.finishing_cycles += bytes / busy / machine_.finishing_bytes_per_cycle;
  }

  const Workload& workload_;
  const Machine& machine_;
  const Placement& placement_;
  LaunchShape shape_;
  Demand demand_;
};

}  // namespace

Demand demand_of(const Workload& workload, const Placement& placement) {
  return Tally(workload, placement).run();
}

}  // namespace og
