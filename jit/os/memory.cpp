#include "jit/os/memory.h"

#include <sys/mman.h>

namespace og {

void advise_huge_pages(void* start, std::int64_t bytes) {
  constexpr std::uintptr_t kPage = kHugePageBytes;
  const std::uintptr_t before = -reinterpret_cast<std::uintptr_t>(start) % kPage;
  madvise(static_cast<char*>(start) + before, (bytes - before) / kPage * kPage, MADV_HUGEPAGE);
}

}  // namespace og
