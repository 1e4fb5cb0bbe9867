#include "jit/describe/traffic.h"

#include <algorithm>

#include "jit/value/estimate.h"

namespace og {
namespace {

TensorUse& use_of(std::vector<TensorUse>& uses, const BufferRef& buffer) {
  const auto found = std::ranges::find(uses, buffer, &TensorUse::buffer);
  return found != uses.end() ? *found : uses.emplace_back(TensorUse{buffer});
}

double bytes_touched(const TensorUse& use) {
  const double all = bytes_in(*use.buffer);
  double elements = 0;
  for (const TensorUse::Access& access : use.accesses) {
    const Values loops = access.address.variables();
    if (std::ranges::any_of(loops, is_dynamic)) return all;
    elements += typical_count(loops);
  }
  return use.accesses.empty() ? all : std::min(all, elements * size_in_bytes(use.buffer->dtype));
}

}  // namespace

std::vector<TensorUse> tensor_uses(const ScheduledKernel& scheduled) {
  const Nest& nest = scheduled.kernel.nest;
  std::vector<TensorUse> uses;
  visit(nest.roots(), [&](const Value& node) {
    if (node.is(Kind::kLoad)) use_of(uses, node->buffer).accesses.push_back({node[1], node[0]});
  });
  for (const ThreadStore& store : contents_of(scheduled.code.body).stores) {
    use_of(uses, store.buffer).both_ways |= store.mode != ThreadStore::Mode::kSet;
  }
  for (const Store& store : nest.stores) {
    const auto use = std::ranges::find(uses, store.buffer, &TensorUse::buffer);
    if (use != uses.end()) use->accesses.push_back({store.indices[0], store.guard});
  }
  for (TensorUse& use : uses) use.bytes = bytes_touched(use);
  return uses;
}

double bytes_moved(const std::vector<TensorUse>& uses) {
  double bytes = 0;
  for (const TensorUse& use : uses) bytes += use.bytes * (use.both_ways ? 2 : 1);
  return bytes;
}

}  // namespace og
