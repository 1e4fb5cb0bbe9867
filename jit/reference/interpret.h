// The plain interpreter of the core form: the oracle of the other back ends, and the fallback where
// there is no host compiler. It rounds each operation to the call's arithmetic type, so it takes
// the same jumps as they do, but keeps sums in f64.
#pragma once

#include <span>

#include "jit/call/call.h"
#include "jit/ir/op.h"
#include "jit/support/cancellation.h"

namespace og {

/// `inputs` and `outputs` hold the address of element 0 of each tensor, at any alignment, and
/// `reals` the real attributes. Outputs need no clearing. Throws RangeError at the first access out
/// of range, which leaves the outputs untouched. If it `checks_nan`, it throws NanError likewise.
void interpret(const Op& op, const Call& call, std::span<const void* const> inputs,
               std::span<void* const> outputs, std::span<const double> reals,
               bool checks_nan = false, Cancellation cancellation = {});

}  // namespace og
