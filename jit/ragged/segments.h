// Recognises a loop over one of the segments into which some data cuts an axis.
//
//   for s < S, j < start[s + 1] - start[s] { ... x[start[s] + j] ... }    # x has E elements
//
// Here `s` is the number, `start[s]` the beginning, and E the limit. For declared offsets that is a
// fact. For plain ints it is a guess, which a kernel tests before anything relies on it.
#pragma once

#include <optional>
#include <span>

#include "jit/program/offsets.h"
#include "jit/program/table_list.h"

namespace og {

struct Segments {
  Value loop;    // Within one segment, from 0.
  Value number;  // The loop over the segments, or 0 if there is one.
  Values rows;   // The loops, such as a batch's, each of whose points has an axis of its own.
  Value begin;
  Value length;  // Never negative.
  Value guard;   // Where it fails, the loop does not run.
  Value limit;
  bool is_declared = false;
};

/// Nothing unless data bounds `loop`, the loops around it are static, and it runs between declared
/// offsets or along an axis of one of `accesses`.
std::optional<Segments> find_segments(const Value& loop, std::span<const TensorAccess> accesses,
                                      std::span<const Offsets> declared);

}  // namespace og
