#include "jit/describe/writes.h"

#include <algorithm>

#include "jit/describe/wording.h"
#include "jit/support/text.h"

namespace og {
namespace {

std::string why_points_meet(const Kernel& kernel, const Store& store) {
  if (store.scattered.empty()) return "other writes reach the same elements";
  const std::string meeting =
      concat("several ", loop_names(kernel, store.scattered), " may reach one element");
  const std::string sources = tensors_behind(store.indices[0]);
  return sources.empty() ? meeting : concat("the index depends on ", sources, ", so ", meeting);
}

std::string describe_mode(const Kernel& kernel, const Placement& placement, const Store& store) {
  if (!store.accumulates) return "each element stored once";
  if (store.value->type == Type::kBool) return "plain stores of true, in any order";
  return concat(may_collide(kernel, placement, store) ? "atomic " : "plain ",
                is_key(store.value->type) ? "maxima" : "adds", ", since ",
                why_points_meet(kernel, store));
}

std::string describe_fold(const Kernel& kernel, const Placement& placement, const Store& store) {
  if (store.folded.empty()) return "";
  std::string text = concat(store.combine == Combine::kAdd ? "; summed over " : "; reduced over ",
                            loop_names(kernel, store.folded));
  double parts = 1;
  for (const Value& variable : store.folded) {
    const std::size_t axis = kernel.axis_of(variable);
    parts *= counts_of(kernel.axes[axis], placement.splits[axis]).spread;
  }
  if (parts > 1 && !store.accumulates)
    text += concat(", into ", whole(parts), " partial results that a later kernel combines");
  return text;
}

}  // namespace

std::vector<std::string> describe_writes(const Op& op, const ScheduledKernel& scheduled) {
  const Kernel& kernel = scheduled.kernel;
  const Placement& placement = scheduled.choice.placement;
  std::vector<std::string> lines;
  for (const Store& store : kernel.nest.stores) {
    std::string line =
        concat(store.buffer->name, ": ", describe_mode(kernel, placement, store),
               describe_fold(kernel, placement, store), lines_writing(op, *store.buffer));
    if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace og
