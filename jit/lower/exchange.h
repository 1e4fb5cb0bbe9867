// Finishing a fold whose terms lie in several lanes or threads. Each of them gets the result, and
// the same bits of it.
#pragma once

#include "jit/lower/thread_program.h"
#include "jit/value/fold.h"

namespace og {

/// What lane `number` holds of a value.
Value lane_of(const Value& value, const Value& lane, std::int64_t number);

/// What the thread holds whose number differs from this one's in `bit`, within a warp.
Value shuffled(const Value& value, unsigned bit);

Partial fold_lanes(Combine how, const Partial& own, const ThreadIds& ids);

/// Among the threads whose numbers differ only in `bits`: by shuffles within a warp, then through
/// shared memory between warps.
Partial fold_threads(Combine how, Partial own, unsigned bits, const ThreadIds& ids);

}  // namespace og
