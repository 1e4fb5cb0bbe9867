// Hand-tuned CUDA for the catalogue's roi_align in "avg" mode, and for its gradient in x. They use
// what the compiler does not find: that the weights are separable, and that a tile of pixels can
// look up the boxes that reach it.
#pragma once

#include <optional>

#include "jit/derive/recipe.h"
#include "jit/emit/variant.h"
#include "jit/kernel/target.h"

namespace og {

/// Nothing for an op with another core form, or for a call that the kernels do not cover. `op`
/// is what the recipe builds. Whether there is a variant, and its workspace, do not depend on
/// `aligned`.
std::optional<Variant> tuned_roi_align(const Recipe& recipe, const Op& op, const Sizes& sizes,
                                       DType arithmetic, const Target& target, bool aligned);

}  // namespace og
