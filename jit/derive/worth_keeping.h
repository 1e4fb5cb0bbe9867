// Which values of a gradient become residuals (residuals.h). One must need no cotangent, and stand
// in loops that the sizes alone bound. It is then kept if the source says `keep`, or if it is a
// reduction whose result is small beside the op's own tensors:
//
//   - over a segment, or another loop that data bounds;
//   - over terms that hold reductions of their own, as the scores of attention do;
//   - over several axes, as the mean of a batch norm is;
//   - or over an axis that no output has. Along any other, the gradient has the row at hand anyway.
//
// A real that is compared with other data is never kept. Kernels of two ops may round a sum
// differently, and `x[i] == top` would then hold for no `i`.
//
// Recipes and bundles hold the steps that apply these rules, so other rules need new words there.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

struct Keepable {
  std::string name;          // Of a let, an accumulator or a reduction.
  std::vector<Range> loops;  // Around its declaration.
  Expr pays;                 // A condition on the sizes.
};

/// `gradient` is a vjp of `op`. An unasked reduction over an axis pays from `longer` terms on.
std::vector<Keepable> worth_keeping(const Op& op, const Op& gradient, std::int64_t longer);

}  // namespace og
