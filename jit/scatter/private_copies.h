// Scatters into several copies of a tensor, which are then added up in order.
//
// Without atomics, each copy takes one stretch of the terms, and so can have a task of its own.
// With them, neighbouring terms go to different copies, so that threads do not queue for a few
// elements. The number of copies follows from the sizes alone, so the bits are the same for any
// number of threads.
//
//   h[t[i]] += x[i] for i < 8000   =>   copies[p, t[1000 * p + i]] += x[1000 * p + i] for p < 8, i
//                                       h[k] = sum(copies[p, k] for p < 8)
#pragma once

#include "jit/scatter/groups.h"

namespace og {

struct Copying {
  bool has_atomics;
  DType format;         // Of the sums.
  bool is_for_testing;  // Even a few terms get copies.
};

/// How many pay for themselves and fit. At 1, none are needed.
std::int64_t count_copies(const Buffer& buffer, const Group& largest, const Copying& how,
                          const Scratch& scratch);

/// Appends the nests that scatter `groups` into copies of `buffer`, and returns the sum at the
/// element `at`.
Value scatter_into_copies(Program& program, const Buffer& buffer, const std::vector<Group>& groups,
                          std::int64_t copies, const Copying& how, const Values& at);

}  // namespace og
