#include "jit/team/tile_instances.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "jit/ordered/accesses.h"
#include "jit/team/policy.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

bool varies(const Store& store, const Value& member, const BufferSet& varying) {
  return std::ranges::any_of(roots_of(store), [&](const Value& root) {
    return root.depends_on(member) || reads_any(root, varying);
  });
}

/// The locals that differ from one member to the next.
BufferSet varying_locals(const Body& body, const Value& member, const BufferSet& common) {
  const std::vector<Store> stores = stores_in(body);
  BufferSet varying;
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Store& store : stores) {
      if (store.buffer->is_local() && !common.contains(store.buffer) &&
          !varying.contains(store.buffer) && varies(store, member, varying)) {
        grew = varying.insert(store.buffer).second;
      }
    }
  }
  return varying;
}

/// For a store whose members may add to one element.
void add_meeting_loop(Store& store, const Value& member) {
  const auto moves = [&](const Value& value) { return value.depends_on(member); };
  // Whether a member has taken this step decides only whether it checks the indices.
  Values checks;
  const auto unchecked = [&](const Value& value) {
    const Unchecked parts = without_checks(value);
    checks = joined(std::move(checks), parts.checks);
    return parts.value;
  };
  Values indices;
  std::ranges::transform(store.indices, std::back_inserter(indices), unchecked);
  if (std::ranges::any_of(indices, moves) || std::ranges::any_of(store.loops(), is_dynamic)) {
    store.scattered.insert(store.scattered.begin(), member);
    return;
  }
  Values common{inside(indices, store.buffer->shape)};
  Values own;
  for (const Value& condition : conjuncts(unchecked(store.guard)))
    (moves(condition) ? own : common).push_back(condition);
  store.indices = std::move(indices);
  store.value = only_if(all_of(own), store.value);
  for (const Value& each : checks) store.value = after(store.value, each);
  store.guard = all_of(common);
  store.combine = addition_of(store.value->type);
  store.folded.insert(store.folded.begin(), member);
}

std::optional<std::int64_t> divisor_of(const Value& node, const Value& instance) {
  const auto divisor =
      node.is(Prim::kFloorDiv) && node[0] == instance ? int_constant(node[1]) : std::nullopt;
  return divisor > 0 ? divisor : std::nullopt;
}

/// Puts a tile and a member in the place of the instance, and gives whether that member exists.
/// Past the end, a member repeats the last instance, and stores only to its locals.
Value tile_along(Recurrence& recurrence, const Side& side, const Value& member, Scratch& scratch) {
  const auto& [instance, members] = side;
  const Value count = extent_of(instance);
  const Value tile = new_loop(scratch, ceil_divide(count, members), instance->label + "_tile");
  const auto of_the_tile = rewriter([&](const Value& node) {
    const std::optional<std::int64_t> divisor = divisor_of(node, side.instance);
    return divisor && *divisor % side.members == 0
               ? floor_divide(tile, int_value(*divisor / side.members))
               : node;
  });
  const Value position = tile * int_value(members) + member;
  const bool divides = is_multiple_of(count, members);
  recurrence.body = map_values(
      map_values(std::move(recurrence.body), of_the_tile),
      Substitution({{instance, divides ? position : minimum(position, count - int_value(1))}}));
  std::ranges::replace(recurrence.instances, instance, tile);
  return divides ? constant(true) : less(position, count);
}

}  // namespace

std::int64_t neighbours_in_step(const Body& body, const Value& instance) {
  Values steps;
  visit_work<Sweep>(body, [&](const Sweep& sweep) { steps.push_back(sweep.step); });
  Values indices;
  const auto note = [&](const Buffer& buffer, const Values& at) {
    const auto moves = [&](const Value& index) { return index.depends_on_any(steps); };
    if (!buffer.is_local() && std::ranges::any_of(at, moves))
      indices = joined(std::move(indices), at);
  };
  for (const Store& store : stores_in(body)) note(*store.buffer, store.indices);
  visit(roots_of(body), [&](const Value& node) {
    if (node->buffer) note(*node->buffer, node->operands);
  });
  std::int64_t common = contains(indices, instance) ? 1 : 0;
  visit(indices, [&](const Value& node) {
    if (contains(node->operands, instance))
      common = std::gcd(common, divisor_of(node, instance).value_or(1));
  });
  return common & -common;
}

void tile_instances(Recurrence& recurrence, const std::vector<Side>& sides, const Owners& owners,
                    Scratch& scratch) {
  Body& body = recurrence.body;
  int members = 1;
  for (const Side& side : sides) members *= side.members;
  const Value member = loop_variable(kMemberLoop, int_value(members), sides[0].instance->label);
  Value exists = constant(true);
  Value rest = member;
  for (const Side& side : sides) {
    exists = exists & tile_along(recurrence, side, modulo(rest, int_value(side.members)), scratch);
    rest = floor_divide(rest, int_value(side.members));
  }
  BufferSet ends;
  visit_work<Sweep>(body, [&](const Sweep& sweep) {
    if (sweep.stop) ends.insert(sweep.stop);
  });
  BufferSet common = recurrence.team.maxima;
  common.insert(ends.begin(), ends.end());
  BufferSet widened;
  for (const BufferRef& local : varying_locals(body, member, common)) {
    const BufferRef wide =
        new_local_like(scratch, *local, joined(local->shape, {int_value(members)}));
    body = redirect(std::move(body), local, wide,
                    [&](const Values& indices) { return joined(indices, {member}); });
    widened.insert(wide);
  }
  visit_work<Store>(body, [&](Store& store) {
    if (ends.contains(store.buffer)) {
      store.value = !fold(Combine::kOr, member, !store.value);
    } else if (common.contains(store.buffer)) {
      store.value = fold(Combine::kMax, member, store.value);
    } else if (widened.contains(store.buffer)) {
      store.owned.insert(store.owned.begin(), member);
    } else if (!store.buffer->is_local()) {
      store.guard = store.guard & exists;
      const auto owns = [&](const Side& side) {
        return contains(owners.at(store.buffer), side.instance);
      };
      if (!store.accumulates || std::ranges::all_of(sides, owns)) {
        store.owned.insert(store.owned.begin(), member);
      } else {
        add_meeting_loop(store, member);
      }
    }
  });
  recurrence.team.member = member;
}

}  // namespace og
