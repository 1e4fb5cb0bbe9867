// A fold over a segment, in pieces of a bounded length.
//
// Each segment is cut into whole chunks and a rest. A whole chunk covers exactly one multiple of
// the chunk's length, which gives it a slot in a table, so one kernel can fold all the chunks of
// all segments. A segment's slots are neighbours, and so are a segment again, of a shorter axis.
//
//   sum(x[b + j] for j < n)   =>   part[c] = sum(x[b + 64 * (c - first) + k] for k < 64)
//                                  sum(part[first + p] for p < n // 64) + sum(... for j < n % 64)
#pragma once

#include "jit/program/table_list.h"
#include "jit/ragged/segments.h"

namespace og {

/// `folded` runs over `segments.loop`, and its other variables are static.
Value fold_in_chunks(const Value& folded, const Segments& segments, std::int64_t chunk,
                     TableList& tables);

/// How many elements its tables have in all, at most.
double elements_of_chunks(const Value& folded, const Segments& segments, std::int64_t chunk);

}  // namespace og
