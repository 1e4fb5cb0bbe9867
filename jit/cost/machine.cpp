#include "jit/cost/machine.h"

#include "jit/kernel/placement.h"

namespace og {
namespace {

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
          .instructions_per_access = 5.98,
          .instructions_per_half = 1.14,
          .instructions_per_digit = 1.94,
          .instructions_per_trip = 1.54,
          .prologue_instructions = 9.24,
          .cycles_per_line = 0.954,
          .wavefronts_per_half_vector = 0.193,
          .wavefronts_per_line_in_turn = 0.727,
          .cycles_per_sector = 0.291,
          .cycles_per_stored_sector = 1.48,
          .merged_lines = 12.4,
          .cycles_per_unmerged_line = 3.88,
          .interleaving = 1.26,
          .cycles_per_atomic_sector = 1.58,
          .cycles_per_atomic_line = 0.965,
          .cycles_per_run = 0.274,
          .private_cache = target.shared_bytes_per_processor + kL1BeyondShared,
          .last_level_cache = target.l2_bytes / 2.0,
          .memory_bytes_per_cycle = 17,
          .finishing_bytes_per_cycle = 12,
          .missed_addition = 3.21,
          .start_latency = 240,
          .instruction_latency = 1.81,
          .hit_latency = 48.8,
          .miss_latency = 384,
          .shared_miss = 0.198,
          .shuffle_latency = 26.9,
          .barrier_latency = 71.9,
          .most_registers = 200,
          .base_registers = 6.4,
          .words_in_flight = 69,
          .share_loaded_early = 0.244,
          .registers_per_root_of_code = 0.445,
          .spill_penalty = 1.65,
          .comfortable_code = 3600,
          .code_penalty = 0.026,
          .squared_code_penalty = 0.115,
          .cycles_per_block = 52.8,
          .cycles_per_launch = 4000,
          .lockstep = 0.127,
          .tail_effect = 0.37,
          .divergence = 0.155,
          .straggling = 0.092,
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
