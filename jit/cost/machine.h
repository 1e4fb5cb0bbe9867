// The rates by which placements are compared. Only their ratios matter much; how large the device
// is comes from the Target. The GPU's are fitted to the times of a few thousand placements on an
// H100, so some differ from the data sheet's by what the model leaves out.
#pragma once

#include "jit/kernel/target.h"

namespace og {

/// Fetching ahead stops at the end of a page, and addresses that are whole pages apart share a set.
/// So, usually, do the starts of large tensors.
constexpr double kPage = 4096;

/// Everything is for one processor, in cycles, bytes and words of 32 bits.
struct Machine {
  double processors;
  double resident_threads;
  double resident_blocks;
  double warp;
  double line;    // The first cache serves one line at a time...
  double sector;  // ...and the next level one sector.
  double burst;   // Memory moves this much at once. Zero if the caches hide that.
  double register_file;

  double instructions_per_cycle;  // Each for a whole warp.
  double instructions_per_access;
  double cycles_per_line;
  double turns_per_half_vector;  // GPU: what an access costs the first cache for being too narrow.
  double cycles_per_sector;
  double cycles_per_stored_sector;  // GPU.
  double cycles_per_atomic_sector;
  double cycles_per_atomic_line;
  double cycles_per_run;       // To start on a new run of consecutive sectors.
  double cycles_per_leap;      // CPU: to reach a run that was not fetched ahead.
  double cycles_per_eviction;  // CPU: to get a line back that rivals pushed out of its set.
  double ways;                 // CPU: the lines that one set of the first cache holds.
  double cache;
  double last_cache;  // Of all processors together, less what data that streams by takes.
  double memory_bytes_per_cycle;
  double finishing_bytes_per_cycle;  // Of partial results, in a kernel too short to reach its pace.

  // What one warp waits for, while others may run.
  double start_latency;
  double instruction_latency;
  double hit_latency;
  double miss_latency;
  double shuffle_latency;
  double barrier_latency;

  double most_registers;  // That a thread holds without spilling.
  double base_registers;
  double words_in_flight;  // The external compiler overlaps this much loading, and no more.
  double registers_per_root_of_code;

  double comfortable_code;  // Instructions in a kernel, past which it compiles and runs slowly.
  double cycles_per_block;
  double cycles_per_launch;
  double lockstep;  // The share lost when a single block is resident, whose warps all wait at once.
  double ragged_end;  // The share of a wave of blocks that is lost at the end.
  double team_span;   // The points of one loop that a team holds in lanes, copies and threads.
};

Machine machine_for(const Target& target);

}  // namespace og
