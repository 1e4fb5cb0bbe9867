// A write to one position of each segment, such as the gradient of its maximum, as a loop over the
// segment. That can then be gathered. The scatter would need the whole tensor cleared first, and
// would then touch most of its sectors again.
//
//   for s: y[best[s]] += g[s] if start[s] <= best[s] < start[s + 1]
//     =>   for s, start[s] <= e < start[s + 1]: y[e] += g[s] if e == best[s]
#pragma once

#include <optional>
#include <span>

#include "jit/program/formulas.h"

namespace og {

/// Nothing unless the guard keeps an index within a short segment between `declared` offsets.
std::optional<Contribution> over_its_segment(const Contribution& write,
                                             std::span<const Offsets> declared);

}  // namespace og
