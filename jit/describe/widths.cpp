#include "jit/describe/widths.h"

#include <algorithm>
#include <optional>

#include "jit/describe/wording.h"
#include "jit/support/text.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Of the bytes of the kernel's largest tensor.
constexpr double kShareWorthALine = 0.1;

bool has_wide_atomics(const Buffer& buffer, const Target& target) {
  return buffer.dtype == DType::kF32 && target.has_vector_atomics();
}

/// What keeps `count` neighbouring elements from moving together, unless it is only a choice.
std::optional<std::string> obstacle(const ScheduledKernel& scheduled,
                                    const TensorUse::Access& access, std::int64_t count) {
  const Kernel& kernel = scheduled.kernel;
  Values lanes;
  for (std::size_t axis = 0; axis < kernel.axes.size(); ++axis) {
    if (scheduled.choice.placement.splits[axis].vector > 1)
      lanes.push_back(kernel.axes[axis].variable);
  }
  Values unit_stride = access.address.variables();
  std::erase_if(unit_stride,
                [&](const Value& loop) { return (access.address - loop).depends_on(loop); });
  if (unit_stride.empty()) {
    const std::string sources = tensors_behind(access.address);
    return concat("no loop has stride 1 in it", sources.empty() ? "" : ": the index depends on ",
                  sources);
  }
  const Value loop = !lanes.empty() && contains(unit_stride, lanes[0]) ? lanes[0] : unit_stride[0];
  const std::string name = loop_name(kernel, loop);
  if (is_dynamic(loop)) return concat("the bound of ", name, " is found at run time");
  if (!is_multiple_of(extent_of(loop), count))
    return concat("the length of ", name, " is not a multiple of ", count);
  if (!is_multiple_of(access.address - loop, count))
    return "an offset or a stride is not a multiple of 16 bytes";
  if (access.mask.depends_on(loop)) return concat("a guard depends on ", name);
  if (!lanes.empty() && lanes[0] != loop) {
    return concat("its stride is 1 along ", name, ", but the vectorised loop is ",
                  loop_name(kernel, lanes[0]));
  }
  return std::nullopt;
}

std::string why_narrow(const ScheduledKernel& scheduled, const TensorUse& use,
                       const Target& target) {
  const std::int64_t count = target.vector_bytes / size_in_bytes(use.buffer->dtype);
  for (const TensorUse::Access& access : use.accesses) {
    if (const auto found = obstacle(scheduled, access, count)) return "since " + *found;
  }
  if (use.both_ways && !has_wide_atomics(*use.buffer, target))
    return "since wider atomics need f32 and sm_90 or later";
  return "by the cost model's choice";
}

}  // namespace

std::map<BufferRef, std::set<std::int64_t>> access_widths(const KernelCode& code,
                                                          const Target& target) {
  const auto bytes_of = [&](const Buffer& buffer, bool wide) {
    const std::int64_t lanes = wide ? code.ids.lane->bounds.high + 1 : 1;
    return std::min<std::int64_t>(size_in_bytes(buffer.dtype) * lanes, target.vector_bytes);
  };
  const CodeContents contents = contents_of(code.body);
  std::map<BufferRef, std::set<std::int64_t>> widths;
  visit(contents.values, [&](const Value& node) {
    if (!node->buffer) return;
    const bool wide = lanes_loaded(node) == Lanes::kAligned;
    widths[node->buffer].insert(bytes_of(*node->buffer, wide));
  });
  for (const ThreadStore& store : contents.stores) {
    const Buffer& buffer = *store.buffer;
    const bool packs =
        store.mode == ThreadStore::Mode::kSet ||
        (store.mode == ThreadStore::Mode::kAtomicAdd && has_wide_atomics(buffer, target) &&
         bytes_of(buffer, true) == target.vector_bytes);
    widths[store.buffer].insert(bytes_of(buffer, packs && store.lanes == Lanes::kAligned));
  }
  return widths;
}

std::vector<std::string> describe_widths(const ScheduledKernel& scheduled,
                                         const std::vector<TensorUse>& uses, const Target& target) {
  double largest = 0;
  for (const TensorUse& use : uses) largest = std::max(largest, use.bytes);

  struct Group {
    std::string how;
    std::vector<std::string> tensors;
  };
  std::vector<Group> groups;
  auto by_buffer = access_widths(scheduled.code, target);
  for (const TensorUse& use : uses) {
    if (use.bytes < kShareWorthALine * largest) continue;
    const std::set<std::int64_t>& widths = by_buffer[use.buffer];
    if (widths.empty()) continue;
    std::string how =
        concat(join(widths, " and "), *widths.rbegin() == 1 ? " byte" : " bytes", " at a time");
    if (*widths.begin() < target.vector_bytes) how += ", " + why_narrow(scheduled, use, target);
    const auto same = std::ranges::find(groups, how, &Group::how);
    (same != groups.end() ? *same : groups.emplace_back(Group{how}))
        .tensors.push_back(use.buffer->name);
  }
  std::vector<std::string> lines;
  for (const Group& group : groups)
    lines.push_back(concat(join(group.tensors, ", "), ": ", group.how));
  return lines;
}

}  // namespace og
