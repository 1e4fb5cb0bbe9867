// A sweep skips the chunks that lie outside the bounds in its guard (live_chunks.h). Other masks
// give it no bounds: a test of data, such as `document[i] == document[j]`, or a score of `-inf`.
// For those, an earlier kernel finds the first and the last term that each few rows have.
//
//   sum(exp((s(i, j) if allowed[i, j] else -inf) - z) * v[j] for j)
//     =>   sum(... for j if first[i // 16] <= j and j < end[i // 16])
//
// The value means what it did. A term of `-inf` is 0 only if its other factors are finite, and if
// its row has some other term. Where either fails, the range takes in all the terms.
#pragma once

#include "jit/program/tables.h"
#include "jit/program/tiling.h"

namespace og {

/// Of the sweeps in `value` that have at least `shortest` terms, each of which holds a product.
Value with_live_ranges(const Value& value, Tiling& tiling, double shortest, Tables& tables);

}  // namespace og
