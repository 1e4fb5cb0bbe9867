// Finds code that NVIDIA's assembler is known to get wrong.
//
// For sm_90 and sm_100 it joins `max(max(a, -b), c)` of signed ints into one instruction, and drops
// the minus. 12.9 and 13.0 do so at every level but -O0. Looking at our own source would not do:
// the compiler makes such code from nested minimums in a loop's addresses.
#pragma once

#include <string_view>

namespace og {

/// Whether a signed 32-bit `min` or `max` takes a negation. Unrolling can nest any of them.
bool has_negated_extreme(std::string_view ptx);

}  // namespace og
