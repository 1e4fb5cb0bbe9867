// A gradient reads a trajectory backwards. Rather than store it, the forward sweep saves its
// windows every K steps. The reverse sweep takes one chunk at a time, and runs it forwards again
// first. That costs one more sweep, and takes T / K + K slices in place of T.
//
//   sweep t < T: h[t + 1] = f(h[t])         sweep c < T / K: saved[c] = w; sweep k < K: w = f(w)
//   sweep s < T: g(h[T - 1 - s])       =>   sweep c < T / K, backwards
//                                             w = saved[c]
//                                             sweep k < K: chunk[k] = w; w = f(w)
//                                             sweep s < K: g(chunk[K - 1 - s])
#pragma once

#include "jit/ordered/producer.h"
#include "jit/ordered/window.h"

namespace og {

/// A position less the step of the producer that the reader's step mirrors.
Value ahead_of_mirror(const Value& position, const Sweep& reader);

struct Chunks {
  std::int64_t length;
  /// The steps that they cover, which may be more than run. If this comes from data, the
  /// checkpoints are those of seek.h.
  Value span;
};

/// Splits the sweeps into chunks, and has `reader` read those of the windows in `wanted`. `before`
/// precedes the original.
void checkpoint(Sweep& original, const Producer& producer, const BufferSet& wanted, Sweep& reader,
                const Chunks& cut, Body& before, Scratch& scratch);

}  // namespace og
