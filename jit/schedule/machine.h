// The rates by which placements are compared. Only their ratios matter much, and those change
// little from one device to the next; how large the device is comes from the Target.
#pragma once

#include "jit/schedule/placement.h"

namespace og {

/// Everything is for one processor, in cycles and bytes.
struct Machine {
  double processors;
  double resident_threads;
  double resident_blocks;
  double warp;
  double instructions_per_cycle;  // Each for a whole warp.
  double line;                    // The first cache serves one such line at a time...
  double cycles_per_line;
  double sector;  // ...and the next level one such sector.
  double cycles_per_sector;
  double cycles_per_atomic_sector;
  double cycles_per_run;  // To start on a new run of consecutive sectors.
  double cache;
  double memory_bytes_per_cycle;
  double miss_latency;
  double registers;         // Words that one thread can hold without spilling.
  double register_file;     // Words that all resident threads share.
  double comfortable_code;  // Instructions in a kernel, past which it compiles and runs slowly.
  double cycles_per_block;  // To start one.
  double cycles_per_launch;
};

inline Machine machine_for(const Target& target) {
  if (target.is_cuda()) {
    return {.processors = static_cast<double>(target.processors),
            .resident_threads = static_cast<double>(target.threads_per_processor),
            .resident_blocks = target.threads_per_processor / 64.0,
            .warp = kWarp,
            .instructions_per_cycle = 3.6,
            .line = 128,
            .cycles_per_line = 1.2,
            .sector = 32,
            .cycles_per_sector = 1.1,
            .cycles_per_atomic_sector = 2.5,
            .cycles_per_run = 0.3,
            .cache = 160e3,
            .memory_bytes_per_cycle = 17,
            .miss_latency = 700,
            .registers = 168,
            .register_file = 65536,
            .comfortable_code = 2500,
            .cycles_per_block = 100,
            .cycles_per_launch = 4000};
  }
  // The number of processors is nominal: the order of a sum must not depend on the real one.
  return {.processors = 8,
          .resident_threads = 1,
          .resident_blocks = 1,
          .warp = 1,
          .instructions_per_cycle = 2,
          .line = 64,
          .cycles_per_line = 0.6,
          .sector = 64,
          .cycles_per_sector = 4,
          .cycles_per_atomic_sector = 6,
          .cycles_per_run = 12,
          .cache = 256e3,
          .memory_bytes_per_cycle = 6,
          .miss_latency = 0,
          .registers = 64,
          .register_file = 64,
          .comfortable_code = 500,
          .cycles_per_block = 20,
          .cycles_per_launch = 1000};
}

}  // namespace og
