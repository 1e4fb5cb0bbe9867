// From what one step of a sweep adds to a buffer, to stores.
//
// The indices that the step fixes pick a slice. Within it, writes are gathered as anywhere else,
// so that the adjoint of a stencil needs no atomics.
//
//   for i < N { h[t, i + 1] += a[i] }   =>   h[t, j] += a[j - 1] ?? 0 for j < N
#pragma once

#include "jit/program/formulas.h"

namespace og {

/// The contributions have only the loops inside the step. `steps` are the sweeps around it.
std::vector<Store> stores_of_step(const BufferRef& buffer,
                                  const std::vector<Contribution>& contributions,
                                  const Values& steps);

}  // namespace og
