// A call held against what a variant assumes: whether it is served, and how much memory it may
// take.
#pragma once

#include "jit/program/sizes.h"

namespace og {

/// Nothing unless the assumptions hold for `call`.
std::optional<Parameters> admit(const Sizes& sizes, const Call& call);

/// The inverse: the call that has these parameters.
Call call_at(const Sizes& sizes, const Parameters& parameters);

/// Those of its elements, without any gaps between them.
double bytes_of(const Buffer& buffer, const Parameters& parameters);
/// Those of the inputs and the outputs.
double bytes_of(const Sizes& sizes, const Parameters& parameters);

/// The most scratch that a call may take by choice: twice its inputs and outputs, plus 64 MB.
double scratch_budget(const Sizes& sizes, const Parameters& parameters);

}  // namespace og
