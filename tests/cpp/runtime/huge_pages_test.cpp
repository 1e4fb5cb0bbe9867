#include "jit/runtime/cpu/huge_pages.h"

#include <doctest/doctest.h>
#include <sys/mman.h>

#include <fstream>
#include <sstream>

#include "jit/call/layout.h"

namespace og::test {
namespace {

constexpr std::int64_t kMegabyte = 1 << 20;

/// Whether the system lists the request among the flags of the mapping that holds `place`.
bool wants_huge_pages(const char* place) {
  std::ifstream mappings("/proc/self/smaps");
  bool inside = false;
  for (std::string line; std::getline(mappings, line);) {
    if (inside && line.starts_with("VmFlags:")) return line.find(" hg") != std::string::npos;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    char dash = 0;
    if (std::istringstream(line) >> std::hex >> begin >> dash >> end && dash == '-') {
      inside = begin <= address_of(place) && address_of(place) < end;
    }
  }
  return false;
}

TEST_CASE("huge pages are asked for inside large dense buffers, and nowhere else") {
  void* const mapping =
      mmap(nullptr, 64 * kMegabyte, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mapping != MAP_FAILED);
  const auto at = [&](std::int64_t megabytes) {
    return static_cast<char*>(mapping) + megabytes * kMegabyte;
  };
  const bool exist = madvise(at(62), kMegabyte, MADV_HUGEPAGE) == 0;

  const Layout large = row_major(DType::kF32, {2 * kMegabyte});
  const Layout small = row_major(DType::kF32, {kMegabyte - 1});
  const Layout with_gaps{DType::kF32, {2 * kMegabyte}, {2}};
  const std::vector<void*> outputs{at(1) + 4, at(12), at(20)};
  HugePages({.outputs = {large, small, with_gaps}}, 8 * kMegabyte)
      .request({.outputs = outputs, .workspace = at(40)});

  CHECK(wants_huge_pages(at(5)) == exist);
  CHECK(wants_huge_pages(at(44)) == exist);
  for (const std::int64_t elsewhere : {1, 10, 14, 24, 39, 48}) {
    CHECK_FALSE(wants_huge_pages(at(elsewhere)));
  }
  munmap(mapping, 64 * kMegabyte);
}

}  // namespace
}  // namespace og::test
