// The hardware's rates, latencies and capacities, as the cost model sees them. They only rank
// placements, so their ratios matter more than their values; the size of the device comes from the
// Target. The GPU's are fitted to the times in bench/fit/h200.jsonl, so some differ from the data
// sheet's by what the model leaves out.
//
// The CPU is described in a GPU's terms: a core is a processor, a task is a block of one thread,
// and a sector is a whole cache line.
#pragma once

#include "jit/kernel/target.h"

namespace og {

/// Prefetching stops at the end of a page, and addresses that are whole pages apart share a set of
/// L1. So, usually, do the starts of large tensors.
constexpr double kPage = 4096;

/// Everything is for one processor, in cycles, bytes and registers of 32 bits.
struct Machine {
  double processors;
  double resident_threads;  // With the next and the register file, the limits of occupancy.
  double resident_blocks;
  double warp;
  double line;    // The unit that L1 serves.
  double sector;  // The unit that L2 serves.
  double burst;   // The unit that DRAM serves. Zero if the caches hide it.
  double register_file;

  double instructions_per_cycle;  // Each for a whole warp.
  double instructions_per_access;
  double instructions_per_half;   // GPU: to convert an f16 or a bf16 that is loaded or stored.
  double instructions_per_digit;  // To find a digit from the number of a thread or a team.
  double instructions_per_trip;   // For counting a loop.
  double prologue_instructions;
  /// CPU: a vector is taken apart to reach each lane's element, at this many accesses each.
  double piecemeal_accesses;
  double cycles_per_line;             // For one wavefront: a pass through L1.
  double wavefronts_per_half_vector;  // GPU: extra, for a vector access of less than 16 bytes.
  /// GPU: extra, for a line that several parts of a warp each need in their turn.
  double wavefronts_per_line_in_turn;
  double cycles_per_sector;
  double cycles_per_stored_sector;  // GPU.
  double merged_lines;  // GPU: a store that touches more lines is not merged with the next...
  double cycles_per_unmerged_line;  // ...and pays this for each further one.
  /// GPU: stores that fill a sector between them take this many times as long if a thread has
  /// several such sets.
  double interleaving;
  double cycles_per_atomic_sector;
  double cycles_per_atomic_line;
  double cycles_per_run;            // To start on a new run of consecutive sectors.
  double cycles_per_prefetch_miss;  // CPU: see cpu_stride_cost.h for these three.
  double cycles_per_conflict_miss;
  double l1_ways;
  double private_cache;  // Where a block's tile can stay: a GPU's L1, a CPU's L2.
  /// A GPU's L2 or a CPU's L3, for all processors together, less what streaming data takes of it.
  double last_level_cache;
  double memory_bytes_per_cycle;
  double finishing_bytes_per_cycle;  // The same in the short kernel that combines partial results.
  /// In loads. An addition that misses the cache reads and then writes, and DRAM turns round.
  double missed_addition;

  // What one warp waits for, while others may run.
  double start_latency;
  double instruction_latency;
  double hit_latency;  // Of a load that L1 serves.
  double miss_latency;
  double shared_miss;  // The share of that which each further warp that needs the line waits too.
  double shuffle_latency;
  double barrier_latency;
  double addition_latency;  // CPU: each step of a sum waits this long for the one before.

  double most_registers;  // That a thread holds without spilling.
  double base_registers;
  double words_in_flight;  // The external compiler overlaps this much loading, and no more.
  double
      share_loaded_early;  // Of the words beyond those, which it holds in registers all the same.
  double registers_per_root_of_code;  // For temporaries: times the square root of the code's size.
  /// How much slower the instructions get, for each register that is spilt of those that are not.
  double spill_penalty;

  double comfortable_code;      // Instructions in a kernel, past which it compiles and runs slowly.
  double code_penalty;          // The share lost at that size, which grows in proportion...
  double squared_code_penalty;  // ...and the share that grows with the square.
  double cycles_per_block;
  double cycles_per_launch;
  double lockstep;     // The share lost at an occupancy of one block, whose warps all wait at once.
  double tail_effect;  // The share of one wave of blocks that is lost as the last ones finish.
  /// A warp runs for as long as the longest of its loops, which grows by this share of the mean
  /// each time that their number doubles.
  double divergence;
  /// The same for the warps of a block, which keeps its place until the last has ended.
  double straggling;
  /// GPU: multiply-adds of halves on the tensor cores. TF32 runs at half of it.
  double products_per_cycle;
  double team_span;  // The iterations of one loop that a team holds in lanes, copies and threads.
};

Machine machine_for(const Target& target);

}  // namespace og
