// The `access` lines of `explain`: how wide a GPU kernel's loads and stores are, and what keeps
// them from being vectorised to 16 bytes.
//
//   access x: 4 bytes at a time, since the length of i is not a multiple of 4
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "jit/describe/traffic.h"

namespace og {

/// For each buffer, the bytes that one thread moves in each kind of instruction that touches it.
std::map<BufferRef, std::set<std::int64_t>> access_widths(const KernelCode& code,
                                                          const Target& target);

/// A line for each group of tensors with the same width and reason. Those with little of the
/// traffic are left out.
std::vector<std::string> describe_widths(const ScheduledKernel& scheduled,
                                         const std::vector<TensorUse>& uses, const Target& target);

}  // namespace og
