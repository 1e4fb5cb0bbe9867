#include "tests/cpp/support/scheduled.h"

#include <algorithm>
#include <stdexcept>

#include "jit/describe/widths.h"
#include "jit/inspect/verify.h"
#include "jit/support/text.h"

namespace og::test {

Scheduled::Scheduled(const Op& op, const Call& call, const Target& machine,
                     const CompileOptions& options, const PassObserver& observe)
    : target(machine) {
  variant = compile(op, call, target, options, [&](std::string_view pass, const Stage& stage) {
    verify(pass, stage);
    if (const auto* kernels = std::get_if<const Schedule*>(&stage)) schedule = **kernels;
    if (observe) observe(pass, stage);
  });
}

std::vector<PlacedLoop> Scheduled::loops() const {
  std::vector<PlacedLoop> all;
  for (const ScheduledKernel& scheduled : schedule.kernels) {
    const Placement& placement = scheduled.choice.placement;
    for (std::size_t depth = 0; depth < placement.order.size(); ++depth) {
      const Axis& axis = scheduled.kernel.axes[placement.order[depth]];
      const Split& split = placement.splits[placement.order[depth]];
      all.push_back({axis, split, counts_of(axis, split), depth});
    }
  }
  return all;
}

std::vector<ThreadStore> Scheduled::stores() const {
  std::vector<ThreadStore> all;
  for (const ScheduledKernel& scheduled : schedule.kernels) {
    const CodeContents contents = contents_of(scheduled.code.body);
    all.insert(all.end(), contents.stores.begin(), contents.stores.end());
  }
  return all;
}

PlacedLoop Scheduled::loop(std::string_view name) const {
  for (const PlacedLoop& placed : loops()) {
    if (placed.axis.variable->label == name) return placed;
  }
  throw std::out_of_range(concat("no kernel has a loop called ", name));
}

bool Scheduled::has_loop(std::string_view ending) const {
  return std::ranges::any_of(loops(), [&](const PlacedLoop& placed) {
    return placed.axis.variable->label.ends_with(ending);
  });
}

int Scheduled::count(const std::function<bool(const Value&)>& is_wanted) const {
  int found = 0;
  for (const ScheduledKernel& scheduled : schedule.kernels) {
    visit(scheduled.kernel.nest.roots(),
          [&](const Value& node) { found += is_wanted(node) ? 1 : 0; });
  }
  return found;
}

int Scheduled::tiled_kernels() const {
  return static_cast<int>(std::ranges::count_if(schedule.kernels, [](const ScheduledKernel& each) {
    return each.kernel.nest.tiling.has_value();
  }));
}

bool Scheduled::has_dynamic_loop() const {
  return std::ranges::any_of(
      loops(), [](const PlacedLoop& placed) { return is_dynamic(placed.axis.variable); });
}

bool Scheduled::has_store(ThreadStore::Mode mode) const {
  return std::ranges::count(stores(), mode, &ThreadStore::mode) > 0;
}

bool Scheduled::leaves_partials() const {
  return std::ranges::any_of(schedule.kernels, [](const ScheduledKernel& scheduled) {
    return scheduled.choice.cost.partial_bytes > 0;
  });
}

std::vector<BufferRef> Scheduled::scratch(std::string_view ending) const {
  std::vector<BufferRef> found;
  for (const Variant::Launch& launch : variant.launches) {
    for (const BufferRef& buffer : launch.buffers) {
      if (buffer->role == Buffer::Role::kScratch && buffer->name.ends_with(ending) &&
          std::ranges::count(found, buffer) == 0) {
        found.push_back(buffer);
      }
    }
  }
  return found;
}

std::set<std::int64_t> Scheduled::widths(std::string_view tensor) const {
  std::set<std::int64_t> all;
  for (const ScheduledKernel& scheduled : schedule.kernels) {
    for (const auto& [buffer, bytes] : access_widths(scheduled.code, target)) {
      if (tensor.empty() || buffer->name == tensor) all.insert(bytes.begin(), bytes.end());
    }
  }
  return all;
}

}  // namespace og::test
