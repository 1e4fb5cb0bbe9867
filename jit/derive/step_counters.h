// The reverse of a scan that may stop runs over the steps that were taken, so it needs their count.
//
//   scan t < T { ...; if c { break } }   =>   acc steps: int
//                                             scan t < T { ...; steps += 1; if c { break } }
#pragma once

#include <string>
#include <unordered_map>

#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// By the scan's variable.
using StepRanges = std::unordered_map<std::string, Range>;

/// Gives each scan of `block` that may stop a counter, unless it has one. Returns the steps that
/// each of them runs. Does not look into inner blocks.
StepRanges count_steps(Block& block, NameSupply& names);

}  // namespace og
