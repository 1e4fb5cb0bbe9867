// What OPGRAFT_LOG says of each variant that is generated.
#pragma once

#include <string>
#include <vector>

#include "jit/runtime/variants/size_policy.h"

namespace og {

/// "roi_align(f32[2, 256, 200, 304], f32[9, 4], i64[9])".
std::string show_call(const Op& op, const Call& call);

/// How the call differs from the earlier one that is most like it, and which sizes are now open.
std::string why_compiling(const Op& op, const Call& call, const std::vector<OpenSize>& open,
                          const std::vector<EarlierCall>& earlier);

}  // namespace og
