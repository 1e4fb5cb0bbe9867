#include "jit/cost/cost.h"

#include <algorithm>
#include <array>

namespace og {
namespace {

/// A kernel may declare 48 KB, and the estimate is not exact.
constexpr double kSharedMemory = 40e3;

}  // namespace

double overlapped(std::span<const double> limits) {
  double cubes = 0;
  for (const double limit : limits) cubes += limit * limit * limit;
  return std::cbrt(cubes);
}

Cost cost_of(const Workload& workload, const Placement& placement, double scratch_bytes) {
  const Machine& machine = workload.machine;
  const Demand demand = demand_of(workload, placement);
  if (demand.shared_bytes > kSharedMemory ||
      demand.blocks > std::numeric_limits<std::int32_t>::max() ||
      demand.partial_bytes > std::max(scratch_bytes, 0.0)) {
    return {};
  }

  const double threads = placement.block();
  const double warps = threads / machine.warp;
  const double registers =
      std::min({demand.registers, machine.most_registers, machine.register_file / threads});
  const double spilling =
      1 + machine.spill_penalty * (demand.registers - registers) / std::max(registers, 1.0);
  // The occupancy, in blocks.
  const double resident =
      std::floor(std::min({machine.resident_blocks, machine.resident_threads / threads,
                           machine.register_file / (std::max(registers, 1.0) * threads)}));

  // From here on, everything is for the busiest processor.
  const double blocks = std::ceil(demand.blocks / machine.processors);
  const double together = std::clamp(resident, 1.0, blocks);
  const double waves = blocks / together;
  const double evicted =
      1 - std::min(1.0, machine.private_cache / (demand.tile_bytes * together + 1));
  const double bytes = workload.profile.bytes_moved + demand.partial_bytes + demand.wasted_bytes;
  const double issuing =
      blocks * (warps * demand.instructions * spilling / machine.instructions_per_cycle +
                machine.cycles_per_block);
  const double fetching = overlapped(std::array{
      blocks * warps * demand.lines * machine.cycles_per_line,
      blocks *
          (demand.sector_cycles + demand.refetched_sectors * evicted * machine.cycles_per_sector),
      bytes / machine.memory_bytes_per_cycle / machine.processors,
      waves * (machine.start_latency + demand.waiting +
               demand.instructions * machine.instruction_latency),
  });
  const double busy = overlapped(std::array{issuing, fetching});
  // Where instructions are the limit, the blocks that are left take up the issue slots of those
  // that end.
  const double exposed = together > 1 ? std::min(1.0, fetching / issuing) : 1;
  const double idling =
      1 + exposed * machine.tail_effect / waves + machine.lockstep / (together * together);
  const double launches = demand.partial_bytes > 0 ? 2 : 1;
  const double code = demand.code / machine.comfortable_code;
  const double cycles =
      busy * idling + demand.finishing_cycles + launches * machine.cycles_per_launch;
  return {cycles * (1 + machine.code_penalty * code + machine.squared_code_penalty * code * code),
          demand.blocks * threads * demand.instructions, demand.partial_bytes};
}

}  // namespace og
