// The elements to which an infinity among the inputs leaves no one right value.
//
// A factor that is taken out of a sum can leave an infinity where the terms would have made a NaN,
// and a later function can make that finite. Infinity times a sum that is zero but for rounding has
// the sign that the order of the terms gives it.
#pragma once

#include "tests/cpp/support/run.h"

namespace og::test {

/// Copies from `expected` each element that the interpreter makes NaN, or infinite with either
/// sign, from `inputs` or from ones that differ only in their last places.
void excuse_indeterminate(Tensors& actual, const Tensors& expected, const Op& op,
                          const Tensors& inputs, const RunOptions& options);

}  // namespace og::test
