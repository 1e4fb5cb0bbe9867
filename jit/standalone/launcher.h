// What the runtime does with a variant, written out as C: see `steps_for`.
#pragma once

#include <string>

#include "jit/emit/variant.h"
#include "jit/standalone/standalone.h"

namespace og {

/// The kernels of one case, and a function that checks a call and runs them:
///
///   static int name(void* const* tensors, const og_i64* sizes, const double* reals,
///                   char* workspace, size_t* needed)
///
/// If `needed` is not null, it only gives the size of the workspace there. `file` names the
/// statuses.
std::string launcher_of(const std::string& file, const std::string& name, const Op& op,
                        const StandaloneFunction::Case& chosen);

}  // namespace og
