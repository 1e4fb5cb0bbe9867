#include "jit/specialise/step_stores.h"

#include <algorithm>

#include "jit/specialise/define.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A gather visits the whole slice at every step, so the writes must reach this share of it.
constexpr double kSparsest = 1.0 / 4;

/// For each axis, its index if no loop of the step moves it.
using Slice = std::vector<std::optional<Value>>;

Slice slice_of(const Contribution& contribution) {
  Slice slice;
  for (const Value& index : contribution.indices) {
    slice.push_back(index.depends_on_any(contribution.loops) ? std::nullopt : std::optional(index));
  }
  return slice;
}

Values moving(const Values& all, const Slice& slice) {
  Values kept;
  for (std::size_t axis = 0; axis < all.size(); ++axis) {
    if (!slice[axis]) kept.push_back(all[axis]);
  }
  return kept;
}

Values placed_in(const Slice& slice, const Values& indices) {
  Values all;
  auto next = indices.begin();
  for (const std::optional<Value>& fixed : slice) all.push_back(fixed ? *fixed : *next++);
  return all;
}

/// A lag, as in `y[t - k]`, stays a scatter: a gather would touch slices that are being read.
bool is_worth_gathering(const Buffer& buffer, const Contribution& contribution,
                        const Values& steps) {
  const Slice slice = slice_of(contribution);
  const auto moves_with_time = [&](const Value& index) {
    return std::ranges::any_of(Linear(index).terms,
                               [&](const auto& term) { return contains(steps, term.value); });
  };
  const Value size = product_of(moving(buffer.shape, slice));
  return size.is_static() && size->bounds.low > 0 &&
         std::ranges::none_of(moving(contribution.indices, slice), moves_with_time) &&
         typical_count(contribution.loops) >= kSparsest * typical(size);
}

Store scattering(const BufferRef& buffer, const Contribution& contribution) {
  Store store{.buffer = buffer,
              .indices = contribution.indices,
              .value = after(contribution.value, contribution.check),
              .guard = contribution.guard,
              .combine = addition_of(contribution.value->type),
              .accumulates = true};
  Substitution::Bindings renumbered;
  Values taken;
  for (const Value& loop : contribution.loops) {
    const auto moves = [&](const Value& value) { return value.depends_on(loop); };
    const bool places = is_dynamic(loop) || moves(store.guard) ||
                        std::ranges::any_of(store.indices, moves) ||
                        std::ranges::any_of(extents_of(contribution.loops), moves);
    const bool owns = !is_dynamic(loop) && determines(store.indices, loop, contribution.loops);
    (owns ? store.owned : places ? store.scattered : store.folded).push_back(loop);
    if (is_dynamic(loop)) continue;
    taken.push_back(first_free_variable(extent_of(loop), taken, loop->label));
    renumbered.emplace_back(loop, taken.back());
  }
  return map_values(std::move(store), Substitution(renumbered));
}

/// The conditions that hold for every write to a slice whose place comes from data. They stay a
/// guard, which spares the access; elsewhere a store that always happens may become a plain set.
Value guard_of(const Buffer& buffer, const Slice& slice, const std::vector<Contribution>& group) {
  Values conditions;
  bool is_from_data = false;
  for (std::size_t axis = 0; axis < slice.size(); ++axis) {
    const std::optional<Value>& index = slice[axis];
    if (!index) continue;
    conditions.push_back(within(*index, buffer.shape[axis]));
    is_from_data |= index->depends_on_data();
  }
  for (const Value& condition : is_from_data ? conjuncts(group[0].guard) : Values{}) {
    const auto has_it = [&](const Contribution& each) { return implies(each.guard, condition); };
    if (!condition.depends_on_any(group[0].loops) && std::ranges::all_of(group, has_it))
      conditions.push_back(condition);
  }
  return all_of(conditions);
}

void gather_slice(const BufferRef& buffer, const Slice& slice, std::vector<Contribution> group,
                  std::vector<Store>& stores) {
  const Value guard = guard_of(*buffer, slice, group);
  for (Contribution& each : group) each.indices = moving(each.indices, slice);
  Formula formula = define(type_of(buffer->dtype), moving(buffer->shape, slice), std::move(group),
                           Gathering::kWhereCheap);
  if (!is_zero(formula.gathered)) {
    Store store = setting(buffer, placed_in(slice, formula.at), formula.gathered, formula.at);
    store.guard = guard;
    store.accumulates = true;
    stores.push_back(std::move(store));
  }
  for (Contribution& rest : formula.scattered) {
    rest.indices = placed_in(slice, rest.indices);
    stores.push_back(scattering(buffer, rest));
  }
}

}  // namespace

std::vector<Store> stores_of_step(const BufferRef& buffer,
                                  const std::vector<Contribution>& contributions,
                                  const Values& steps) {
  std::vector<Store> stores;
  std::vector<std::pair<Slice, std::vector<Contribution>>> groups;
  for (const Contribution& contribution : contributions) {
    if (!is_worth_gathering(*buffer, contribution, steps)) {
      stores.push_back(scattering(buffer, contribution));
      continue;
    }
    const Slice slice = slice_of(contribution);
    auto group = std::ranges::find(groups, slice, &decltype(groups)::value_type::first);
    if (group == groups.end()) group = groups.insert(group, {slice, {}});
    group->second.push_back(contribution);
  }
  for (auto& [slice, group] : groups) gather_slice(buffer, slice, std::move(group), stores);
  return stores;
}

}  // namespace og
