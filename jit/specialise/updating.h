// The formula of an output that updates an input. Writes that reach most of it become a gather, as
// any others do. A few writes in the input's own memory touch nothing else.
//
//   y updates x; for d < D { y[at, d] = v[d] }   =>   y[n, d] = v[d] if n == at else x[n, d]
//                                    or in place      y[at, d] = v[d] for d < D
#pragma once

#include "jit/program/formulas.h"

namespace og {

/// `writes` all replace their elements, once each, or all add to them.
Formula define_update(const BufferRef& input, std::vector<Contribution> writes, bool replaces,
                      bool is_in_place);

}  // namespace og
