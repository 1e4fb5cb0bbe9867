// How a team divides the loops of one store among its threads and lanes.
//
// It follows rules, not a search, so that the stores of a recurrence agree. Then an element of a
// state is always with the same thread, and can stay in a register (homes.h). The members take the
// highest bits of a thread's number, and the loops of the state the lowest. A store that moves a
// chunk touches no state, and follows the order of memory instead.
#pragma once

#include <utility>
#include <vector>

#include "jit/kernel/placement.h"
#include "jit/team/width.h"

namespace og {

struct Division {
  struct Digit {
    Value variable;
    Split split;
    int threads_below;
  };
  /// The loops that have threads or lanes, and those that are unrolled, the fastest first.
  std::vector<Digit> digits;

  /// Null unless threads share this loop.
  [[nodiscard]] const Digit* among_threads(const Value& variable) const;
};

/// The store has no variables but its own.
Division divide_store(const Store& store, const Team& team, const SharedLoops& shared,
                      const TeamPolicy& policy);

/// The flattened store as a kernel of one team. Threads that it has no use for get axes too.
std::pair<Kernel, Placement> as_placed_kernel(Nest nest, const Division& division, int threads,
                                              const Target& target);

}  // namespace og
