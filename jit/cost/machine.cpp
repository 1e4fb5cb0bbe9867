#include "jit/cost/machine.h"

#include "jit/kernel/placement.h"

namespace og {
namespace {

/// What `mma.sync` reaches with sums in f32. Hopper's is measured, and the others are from data
/// sheets.
double products_per_cycle(const Target& target) {
  if (target.architecture == 80) return 1024;
  const bool is_for_data_centres = target.architecture >= 90 && target.architecture < 110;
  return is_for_data_centres ? 1150 : 256;
}

Machine nvidia_gpu(const Target& target) {
  // No driver tells the size of L1. Shared memory is cut from it, and leaves this.
  constexpr double kL1BeyondShared = 28 * 1024;
  return {.processors = static_cast<double>(target.processors),
          .resident_threads = static_cast<double>(target.threads_per_processor),
          .resident_blocks = static_cast<double>(target.blocks_per_processor),
          .warp = kWarp,
          .line = 128,
          .sector = 32,
          .burst = 64,
          .register_file = static_cast<double>(target.registers_per_processor),
          .instructions_per_cycle = 4,
          .instructions_per_access = 2.76,
          .instructions_per_half = 1.33,
          .instructions_per_digit = 1.1,
          .instructions_per_trip = 1.04,
          .prologue_instructions = 9.52,
          .cycles_per_line = 1.03,
          .wavefronts_per_half_vector = 0.247,
          .wavefronts_per_line_in_turn = 0.508,
          .cycles_per_sector = 0.508,
          .cycles_per_stored_sector = 1.52,
          .merged_lines = 10.8,
          .cycles_per_unmerged_line = 3.48,
          .interleaving = 0.998,
          .cycles_per_atomic_sector = 1.48,
          .cycles_per_atomic_line = 1.06,
          .cycles_per_run = 0.299,
          .private_cache = target.shared_bytes_per_processor + kL1BeyondShared,
          .last_level_cache = target.l2_bytes / 2.0,
          .memory_bytes_per_cycle = 17.2,
          .finishing_bytes_per_cycle = 13.5,
          .missed_addition = 2.43,
          .start_latency = 364,
          .instruction_latency = 1.65,
          .hit_latency = 38,
          .miss_latency = 420,
          .shared_miss = 0.263,
          .shuffle_latency = 18.1,
          .barrier_latency = 58.5,
          .most_registers = 200,
          .base_registers = 5.65,
          .words_in_flight = 42.5,
          .share_loaded_early = 0.136,
          .registers_per_root_of_code = 0.533,
          .spill_penalty = 1.76,
          .comfortable_code = 3600,
          .code_penalty = 0.03,
          .squared_code_penalty = 0.0854,
          .cycles_per_block = 58.5,
          .cycles_per_launch = 4000,
          .lockstep = 0.0958,
          .tail_effect = 0.322,
          .divergence = 0.157,
          .straggling = 0.0897,
          .products_per_cycle = products_per_cycle(target),
          .team_span = 16384};
}

Machine cpu() {
  // The number of processors is nominal: the order of a sum must not depend on the real one.
  return {.processors = 8,
          .resident_threads = 1,
          .resident_blocks = 1,
          .warp = 1,
          .line = 64,
          .sector = 64,
          .register_file = 48,
          .instructions_per_cycle = 2,
          .instructions_per_access = 1.5,
          .instructions_per_digit = 2,
          .instructions_per_trip = 1.5,
          .prologue_instructions = 12,
          .piecemeal_accesses = 4,
          .cycles_per_line = 0.6,
          .cycles_per_sector = 4,
          .cycles_per_atomic_sector = 20,
          .cycles_per_run = 12,
          .cycles_per_prefetch_miss = 30,
          .cycles_per_conflict_miss = 12,
          .l1_ways = 8,
          .private_cache = 256e3,
          .last_level_cache = 16e6,
          .memory_bytes_per_cycle = 6,
          .finishing_bytes_per_cycle = 6,
          .missed_addition = 3,
          .addition_latency = 4,
          .most_registers = 48,
          .words_in_flight = 8,
          .spill_penalty = 4,
          .comfortable_code = 500,
          .code_penalty = 0.03,
          .squared_code_penalty = 0.1,
          .cycles_per_block = 20,
          .cycles_per_launch = 1000,
          .tail_effect = 0.15,
          .team_span = 128};
}

}  // namespace

Machine machine_for(const Target& target) {
  return target.kind == Target::Kind::kCuda ? nvidia_gpu(target) : cpu();
}

}  // namespace og
