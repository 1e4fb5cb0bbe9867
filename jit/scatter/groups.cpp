#include "jit/scatter/groups.h"

#include <algorithm>

#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Whether every contribution of the group has the same bare loop as its index `axis`.
bool owns(const Group& group, std::size_t axis) {
  const Value& index = group[0].indices[axis];
  return contains(group[0].loops, index) && !is_dynamic(index) &&
         std::all_of(group.begin(), group.end(),
                     [&](const Contribution& other) { return other.indices[axis] == index; });
}

/// Whether folding `loop` inside the placing loops would repeat one of the value's folds at each
/// trip of a dynamic loop that it does not need. No table can hold such a fold either.
bool would_repeat_a_fold(const Value& loop, const Values& placing, const Group& group) {
  Values values;
  for (const Contribution& contribution : group) values.push_back(contribution.value);
  bool repeats = false;
  visit(values, [&](const Value& node) {
    if (!node.is(Kind::kFold) || !node.depends_on(loop)) return;
    const auto is_needed = [&](const Value& outer) {
      return is_dynamic(outer) && node.depends_on(outer);
    };
    const auto is_idle = [&](const Value& outer) { return is_dynamic(outer) && !is_needed(outer); };
    repeats |= std::ranges::any_of(placing, is_idle) &&
               (is_dynamic(node[0]) || std::ranges::any_of(placing, is_needed));
  });
  return repeats;
}

}  // namespace

Values placing_loops(const Group& group) {
  Values deciding;
  for (const Contribution& contribution : group) {
    deciding.insert(deciding.end(), contribution.indices.begin(), contribution.indices.end());
    deciding.push_back(contribution.guard);
  }
  std::ranges::copy_if(group[0].loops, std::back_inserter(deciding), is_dynamic);
  Values placing;
  std::ranges::copy_if(group[0].loops, std::back_inserter(placing), [&](const Value& loop) {
    return std::ranges::any_of(deciding,
                               [&](const Value& value) { return value.depends_on(loop); });
  });
  return placing;
}

std::vector<Group> group_by_loops(const std::vector<Contribution>& all) {
  std::vector<Group> groups;
  for (const Contribution& contribution : all) {
    const auto same = std::find_if(groups.begin(), groups.end(), [&](const auto& group) {
      return group[0].loops == contribution.loops;
    });
    (same == groups.end() ? groups.emplace_back() : *same).push_back(contribution);
  }
  std::stable_sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return typical_count(a[0].loops) > typical_count(b[0].loops);
  });
  return groups;
}

Nest scatter(const BufferRef& buffer, const Group& group) {
  Store shared{.buffer = buffer, .value = group[0].value, .accumulates = true};
  shared.combine = addition_of(shared.value->type);
  for (const std::size_t axis : owned_axes(group)) {
    const Value& index = group[0].indices[axis];
    if (!contains(shared.owned, index)) shared.owned.push_back(index);
  }
  if (group[0].is_sole) shared.owned = group[0].loops;
  const Values placing = placing_loops(group);
  Substitution::Bindings renumbered;
  Values taken;
  for (const Value& loop : group[0].loops) {
    const bool places = contains(placing, loop) || would_repeat_a_fold(loop, placing, group);
    if (!contains(shared.owned, loop)) (places ? shared.scattered : shared.folded).push_back(loop);
    if (is_dynamic(loop)) continue;
    taken.push_back(first_free_variable(extent_of(loop), taken, loop->label));
    renumbered.emplace_back(loop, taken.back());
  }

  Nest nest;
  for (const Contribution& contribution : group) {
    Store& store = nest.stores.emplace_back(shared);
    store.indices = contribution.indices;
    store.value = after(contribution.value, contribution.check);
    store.guard = contribution.guard;
  }
  return map_values(std::move(nest), Substitution(renumbered));
}

std::vector<std::size_t> owned_axes(const Group& group) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < group[0].indices.size(); ++axis) {
    if (owns(group, axis)) axes.push_back(axis);
  }
  return axes;
}

Group without_channel_masks(const Buffer& buffer, Group group) {
  for (const std::size_t axis : owned_axes(group)) {
    if (int_constant(buffer.strides[axis]) != 1 || typical(buffer.shape[axis]) < kManyChannels)
      continue;
    for (Contribution& part : group) {
      const auto moves = [&](const Value& value) { return value.depends_on(part.indices[axis]); };
      if (std::ranges::count_if(part.indices, moves) > 1 || part.value->type == Type::kBool)
        continue;
      Values masks;
      Values kept;
      for (const Value& condition : conjuncts(part.guard))
        (moves(condition) && condition.depends_on_data() ? masks : kept).push_back(condition);
      if (masks.empty()) continue;
      for (std::size_t each = 0; each < part.indices.size(); ++each)
        kept.push_back(within(part.indices[each], buffer.shape[each]));
      part.value = only_if(all_of(masks), part.value);
      part.guard = all_of(kept);
    }
  }
  return group;
}

std::optional<std::size_t> axis_that_widens(const Buffer& buffer, const Group& group) {
  const double additions = typical_count(group[0].loops) * static_cast<double>(group.size());
  if (additions < 2 * typical(product_of(buffer.shape))) return std::nullopt;
  std::optional<std::size_t> best;
  for (const std::size_t axis : owned_axes(group)) {
    if (typical(buffer.shape[axis]) < kManyChannels) continue;
    if (int_constant(buffer.strides[axis]) == 1) return std::nullopt;
    best = axis;
  }
  return best;
}

}  // namespace og
