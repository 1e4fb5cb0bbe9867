// Variants that together serve every call whose sizes lie in given ranges.
//
// One variant seldom can. Its ranges hold no zero, and each of its loops always runs or never does.
// So the box of ranges is cut into smaller ones. For `y[N - 2]` and any N, there is a variant for
// N >= 3 and one for N = 2, and before those a faster one for the sizes that suit vectors.
#pragma once

#include <vector>

#include "jit/call/mode.h"
#include "jit/call/open_axes.h"
#include "jit/pipeline.h"
#include "jit/runtime/variants/definition.h"

namespace og {

struct Covering {
  /// The sizes that it is for: those of the call's ranges, and then those that are always open.
  std::vector<SizeRange> box;
  Call call;  // That it was compiled for.
  CompileOptions options;
  Variant variant;
};

/// A call takes the first whose box holds its sizes and whose guards admit it. On a CPU the box
/// alone decides. Throws ArgumentError if a range is wrong, or if too many variants are needed.
std::vector<Covering> cover(const Definition& definition, const OpenCall& calls,
                            const Target& target, Mode mode);

}  // namespace og
