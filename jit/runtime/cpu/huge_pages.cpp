#include "jit/runtime/cpu/huge_pages.h"

#include <algorithm>

#include "jit/call/layout.h"
#include "jit/os/memory.h"

namespace og {
namespace {

/// The least that holds a whole huge page wherever it starts.
constexpr std::int64_t kWorthAsking = 2 * kHugePageBytes;

}  // namespace

HugePages::HugePages(const Call& call, std::int64_t workspace_bytes)
    : workspace_bytes_(workspace_bytes) {
  for (std::size_t number = 0; number < call.outputs.size(); ++number) {
    if (std::ranges::count(call.overwrites, number, &Overwrite::output) > 0) continue;
    const Layout& output = call.outputs[number];
    const std::int64_t count = element_count(output.shape);
    const std::int64_t bytes = count * size_in_bytes(output.dtype);
    if (bytes >= kWorthAsking && footprint(output).end == count)
      outputs_.push_back({number, bytes});
  }
}

void HugePages::request(const Buffers& buffers) const {
  for (const Output& output : outputs_)
    advise_huge_pages(buffers.outputs[output.number], output.bytes);
  if (workspace_bytes_ >= kWorthAsking) advise_huge_pages(buffers.workspace, workspace_bytes_);
}

}  // namespace og
