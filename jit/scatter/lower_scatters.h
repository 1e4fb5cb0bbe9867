// Chooses how each tensor is written. What was gathered becomes one store that covers the tensor.
// What is scattered is added on top of that, in a buffer whose format and layout suit adding: f32
// for a half type, f64 for long sums, ints in deterministic mode, and the channels innermost where
// that lets atomics be 16 bytes wide. Many terms for few elements go to copies, in shared memory or
// in scratch.
//
//                                       clear h_sums                   # f32
//   h[t[i]] += x[i] for i < N     =>    h_sums[t[i]] += x[i] for i < N
//   # h holds f16                       h[k] = h_sums[k] for k < K
#pragma once

#include "jit/program/alternatives.h"
#include "jit/program/formulas.h"

namespace og {

/// How threads add to an element that several of them may reach.
enum class Atomics : std::uint8_t {
  kNone,        // They may not: one task owns each element.
  kFloating,    // In an order that varies, so the rounding does too.
  kFixedPoint,  // As ints, whose sum is the same in any order.
};

/// For tests, whose scatters are too small to get copies otherwise.
enum class ForcedCopies : std::uint8_t { kNone, kInScratch, kInBlocks };
ForcedCopies forced_copies(std::optional<std::uint64_t> seed);

struct ScatterPolicy {
  Atomics atomics;
  bool has_vector_atomics = false;
  ForcedCopies forced = ForcedCopies::kNone;
};

Program lower_scatters(Formulas formulas, const ScatterPolicy& policy, Alternatives& alternatives);

/// The scratch that it cannot do without, for each element of an accumulator of reals that is
/// scattered into.
double bytes_for_scattering(Atomics atomics, DType arithmetic);

}  // namespace og
