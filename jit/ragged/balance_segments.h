// Spreads the work of loops over segments evenly, however long each segment is. Left alone, the
// thread that meets the busiest node of a graph would still be running long after all the others.
//
// A write runs over the positions of the whole axis instead, and looks up the segment of each. A
// fold is cut into chunks (chunked_fold.h). What one segment needs at every position is stored.
//
//   for s, start[s] <= e < start[s + 1]           total[s] = sum(x[k] for k in segment s), in
//   chunks
//     y[e] += x[e] / sum(x[k] for k in it)   =>   y[e] = x[e] / total[segment[e]]
//
// Nothing here needs atomics, so the results are the same in every run. Segments between plain
// ints may overlap. A kernel tests for that, and the loops as written then run instead.
#pragma once

#include <cstdint>
#include <optional>

#include "jit/program/formulas.h"

namespace og {

struct SegmentPolicy {
  std::int64_t chunk;
  double shortest_axis;  // On a shorter one, no segment takes as long as the added launches.
};

/// With a seed, tests get chunks that are short enough for their sizes.
SegmentPolicy segment_policy(bool has_many_threads, std::optional<std::uint64_t> seed);

Formulas balance_segments(Formulas formulas, const SegmentPolicy& policy);

}  // namespace og
