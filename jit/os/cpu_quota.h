// A container may see every processor of its host, but be given the time of only a few.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace og {

/// How many processors this process's cgroups let it keep busy, rounded up, or nothing if they set
/// no limit. It is the tightest quota of its own cgroup and those above it, in version 1 or 2.
/// `root` stands for `/`.
std::optional<std::int64_t> cpu_quota(const std::string& root = "");

}  // namespace og
