#include "jit/runtime/cpu/huge_pages.h"

#include <sys/mman.h>

#include "jit/call/layout.h"

namespace og {
namespace {

constexpr std::uint64_t kHugePage = 2 << 20;
/// The least that holds a whole huge page wherever it starts.
constexpr std::int64_t kWorthAsking = 2 * kHugePage;

void request_within(void* start, std::int64_t bytes) {
  const std::uint64_t before = -address_of(start) % kHugePage;
  madvise(static_cast<char*>(start) + before, (bytes - before) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
}

}  // namespace

HugePages::HugePages(const std::vector<Layout>& outputs, std::int64_t workspace_bytes)
    : workspace_bytes_(workspace_bytes) {
  for (std::size_t number = 0; number < outputs.size(); ++number) {
    const Layout& output = outputs[number];
    const std::int64_t count = element_count(output.shape);
    const std::int64_t bytes = count * size_in_bytes(output.dtype);
    if (bytes >= kWorthAsking && footprint(output).end == count)
      outputs_.push_back({number, bytes});
  }
}

void HugePages::request(const Buffers& buffers) const {
  for (const Output& output : outputs_)
    request_within(buffers.outputs[output.number], output.bytes);
  if (workspace_bytes_ >= kWorthAsking) request_within(buffers.workspace, workspace_bytes_);
}

}  // namespace og
