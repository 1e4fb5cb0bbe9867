// Whether a call whose gradient will be taken keeps values for it (jit/derive/residuals.h).
#pragma once

#include "jit/runtime/variants/definition.h"

namespace og {

/// Whether to run `keeping`, which was derived from `plain`, in its place.
bool should_keep(const Definition& plain, const Definition& keeping, bool deterministic);

}  // namespace og
