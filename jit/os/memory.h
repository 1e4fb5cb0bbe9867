// Hints about how memory will be used.
#pragma once

#include <cstdint>

namespace og {

constexpr std::int64_t kHugePageBytes = 2 << 20;

/// Asks for huge pages wherever a whole one fits in the range, which is at least as long as one. No
/// byte changes, and the system may ignore it.
void advise_huge_pages(void* start, std::int64_t bytes);

}  // namespace og
