#include "jit/kernel/placement.h"

#include <algorithm>

#include "jit/value/linear.h"

namespace og {

int Placement::team() const {
  int threads = 1;
  for (const Split& split : splits) threads = std::min(threads * split.threads, 2 * kLargestBlock);
  return threads;
}

bool is_legal(const Kernel& kernel, const Placement& placement, const Target& target) {
  int vectors = 0;
  for (std::size_t i = 0; i < kernel.axes.size(); ++i) {
    const Axis& axis = kernel.axes[i];
    const Split& split = placement.splits[i];
    if (split == Split{}) continue;
    if ((is_dynamic(axis.variable) && split != Split{.threads = split.threads}) ||
        (split.spread && !axis.may_spread) || (split.threads > 1 && !axis.may_cooperate)) {
      return false;
    }
    if (axis.is_in_order &&
        (split.vector > 1 || int_constant(extent_of(axis.variable)) != split.unroll)) {
      return false;
    }
    if (split.vector == 1) continue;
    // The last vector of an axis may overlap the one before, unless it has to stay aligned.
    const Value& extent = extent_of(axis.variable);
    if (++vectors > 1 || !axis.may_vectorise || extent->bounds.low < split.vector ||
        (target.needs_aligned_vectors() && !is_multiple_of(extent, split.vector))) {
      return false;
    }
  }
  return placement.block() <= kLargestBlock;
}

LoopOrder loop_order(const Kernel& kernel, const std::vector<std::size_t>& order,
                     const Store& store) {
  LoopOrder loops;
  for (const std::size_t axis : order) {
    const Value& variable = kernel.axes[axis].variable;
    if (contains(store.folded, variable)) {
      loops.folded.push_back(variable);
    } else if (contains(store.loops(), variable) && !is_dynamic(variable)) {
      loops.placing.push_back(variable);
    }
  }
  // These keep their order, in which each comes after those that its extent depends on.
  for (const Value& variable : store.loops()) {
    if (is_dynamic(variable) && !contains(store.folded, variable))
      loops.placing.push_back(variable);
  }
  return loops;
}

bool may_collide(const Kernel& kernel, const Placement& placement, const Store& store) {
  const auto is_spread = [&](const Value& variable) {
    return placement.splits[kernel.axis_of(variable)].spread;
  };
  const auto leaves_its_thread = [&](const Value& variable) {
    return is_spread(variable) || placement.splits[kernel.axis_of(variable)].threads > 1;
  };
  return std::any_of(store.scattered.begin(), store.scattered.end(), leaves_its_thread) ||
         std::any_of(store.folded.begin(), store.folded.end(), is_spread);
}

}  // namespace og
