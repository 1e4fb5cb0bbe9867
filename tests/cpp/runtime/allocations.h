// This program's own `operator new`, which counts and can be made to fail.
#pragma once

#include <cstdint>
#include <limits>

namespace og::test {

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

/// Each of this thread's allocations takes one, and fails if there is none.
inline thread_local std::int64_t allocations_left = kUnlimited;

}  // namespace og::test
