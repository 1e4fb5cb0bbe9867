// Two changes of variable, which show products that the op's own loops hide.
#pragma once

#include "jit/kernel/kernel.h"
#include "jit/value/substitute.h"

namespace og {

/// The chain of a fold as far as its loops may be merged or put in another order. One with a
/// dynamic length may need those around it, so it stays in the term.
FoldChain static_chain_of(const Value& folded);

/// Several loops as one, such as a convolution's taps and channels, or its images and pixels.
struct MergedLoops {
  Value whole;
  Substitution::Bindings digits;  // Each of the old loops, from it.
};

/// The last loop is the fastest. The new one differs from those in `taken`.
MergedLoops merge(const Values& loops, const Values& taken);

/// A window that moves with the row, as a guarded loop over all that any row's window covers. The
/// rows of a tile then read the same elements. Nothing if the term has no such window.
///
///   sum(v[i + k] for k < 512)   =>   sum(v[j] if 0 <= j - i < 512 else 0 for j < L + 511)
std::optional<FoldChain> unskew(FoldChain chain, Combine combine, const Value& row);

}  // namespace og
