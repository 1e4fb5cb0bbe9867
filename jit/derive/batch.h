// Mapping an op over one more axis, which is what a framework's `vmap` asks for.
//
//   y[i] = x[i] * w[i]   =>   for b < B { y[b, i] = x[b, i] * w[i] }      # With `which` = x.
#pragma once

#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// The op `<name>_batch`. The inputs in `which` and all outputs have one more axis, which comes
/// first but for any `...`. The other inputs are shared along it. Outputs keep their formats.
///
/// Throws ArgumentError unless `which` names one or more inputs, each once, and among them every
/// input with a `...` that an output is `sum like`: no other form has those leading dimensions.
Op batch(const Op& given, const std::vector<std::string>& which);

}  // namespace og
