// What one thread of a kernel does, as Values of its thread and block numbers.
#pragma once

#include "jit/lower/intrinsic.h"

namespace og {

struct ThreadStore {
  enum class Mode : std::uint8_t { kSet, kAdd, kAtomicAdd };

  BufferRef buffer;
  Value address;
  Value value;
  Value guard;
  Mode mode;
  Lanes lanes;
  /// The guard fails only for the first few lanes of a vector that stepped back. Some CPUs take
  /// seven times as long over a masked store, so the others should not use one.
  bool masked_at_the_end = false;
  /// Of an atomic that the whole warp reaches. Neighbouring threads that have the same address add
  /// up their values first.
  bool merges_runs = false;
  /// Of an atomic whose value is often zero, and is then not added.
  bool skips_zero = false;
};

/// The variables that are bound before a thread starts.
struct ThreadIds {
  Value block;   // On the CPU, the task.
  Value thread;  // In its block.
  Value lane;    // In a vector. A Value that depends on it is a vector.
};

struct ThreadProgram {
  struct Task {
    Values loops;  // Outermost first.
    ThreadStore store;
  };

  ThreadIds ids;
  /// Every fold in these is a loop in the thread.
  std::vector<Task> tasks;
  /// Any instruction can be made conditional at no cost.
  bool predicates;
};

}  // namespace og
