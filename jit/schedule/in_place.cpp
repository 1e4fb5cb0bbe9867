#include "jit/schedule/in_place.h"

#include <algorithm>

namespace og {
namespace {

Values loads_of(const BufferRef& input, const Values& roots) {
  Values loads;
  visit(roots, [&](const Value& node) {
    if (node->buffer == input) loads.push_back(node);
  });
  return loads;
}

/// Whether all the stores run in one body, once for each point, and one thread has each point.
bool has_one_body(const PlacedKernel& placed) {
  const std::vector<Store>& stores = placed.kernel.nest.stores;
  const Values& owned = stores[0].owned;
  if (std::ranges::any_of(owned, is_dynamic)) return false;
  for (std::size_t axis = 0; axis < placed.kernel.axes.size(); ++axis) {
    const Split& split = placed.placement.splits[axis];
    if (!contains(owned, placed.kernel.axes[axis].variable) && (split.spread || split.threads > 1))
      return false;
  }
  return std::ranges::all_of(stores, [&](const Store& store) {
    return store.scattered.empty() && std::ranges::is_permutation(store.owned, owned);
  });
}

/// A body's loads come before its stores, so a point may read the elements that it writes.
bool reads_only_its_own(const PlacedKernel& placed, const BufferRef& input,
                        const BufferRef& output) {
  const Nest& nest = placed.kernel.nest;
  if (nest.has_fixed_loops() || !nest.repeats.empty() || !has_one_body(placed)) return false;
  Values addresses;
  for (const Store& store : nest.stores) {
    if (store.buffer != output) continue;
    // A point whose guard fails does not own its address.
    if (!is_true(store.guard) && nest.stores.size() > 1) return false;
    addresses.push_back(store.indices[0]);
  }
  bool holds = std::ranges::all_of(loads_of(input, nest.roots()),
                                   [&](const Value& load) { return contains(addresses, load[1]); });
  visit(nest.roots(), [&](const Value& node) {
    // A fold may use an owned variable for its own. And past the end of an axis, a thread repeats a
    // point without its old element: it drops the result, but would make the checks.
    const bool ranges_over_others = node.is(Kind::kFold) && contains(nest.stores[0].owned, node[0]);
    if (ranges_over_others || node.is(Kind::kCheck)) holds &= loads_of(input, {node}).empty();
  });
  return holds;
}

bool is_safe(const Schedule& schedule, const BufferRef& input, const BufferRef& output) {
  bool is_overwritten = std::ranges::count(schedule.cleared, output) > 0;
  bool is_read_repeatedly = false;
  for (const ScheduledKernel& scheduled : schedule.kernels) {
    const CodeContents contents = contents_of(scheduled.code.body);
    const bool reads = !loads_of(input, contents.values).empty();
    const bool writes = std::ranges::count(contents.stores, output, &ThreadStore::buffer) > 0;
    const bool repeats = !scheduled.kernel.nest.repeats.empty();
    if (reads && (is_overwritten ||
                  (writes && !reads_only_its_own({scheduled.kernel, scheduled.choice.placement},
                                                 input, output))))
      return false;
    is_read_repeatedly |= reads && repeats;
    if (writes && repeats && is_read_repeatedly) return false;
    is_overwritten |= writes;
  }
  return true;
}

}  // namespace

std::vector<BufferRef> inputs_overwritten_by(const PlacedKernel& placed, const Sizes& sizes) {
  std::vector<BufferRef> inputs;
  for (const auto& [output, input] : sizes.overwrites) {
    if (std::ranges::count(placed.kernel.nest.stores, sizes.outputs[output], &Store::buffer) > 0 &&
        reads_only_its_own(placed, sizes.inputs[input], sizes.outputs[output])) {
      inputs.push_back(sizes.inputs[input]);
    }
  }
  return inputs;
}

std::vector<Overwrite> unsafe_overwrites(const Schedule& schedule, const Sizes& sizes) {
  std::vector<Overwrite> unsafe = sizes.overwrites;
  std::erase_if(unsafe, [&](const Overwrite& each) {
    return is_safe(schedule, sizes.inputs[each.input], sizes.outputs[each.output]);
  });
  return unsafe;
}

}  // namespace og
