#include "jit/team/tile_instances.h"

#include <algorithm>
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

bool varies(const Store& store, const Value& instance, const BufferSet& varying) {
  return std::ranges::any_of(roots_of(store), [&](const Value& root) {
    return root.depends_on(instance) || reads_any(root, varying);
  });
}

/// The locals that differ from one instance to the next. The ends of sweeps are common to all.
BufferSet varying_locals(const Body& body, const Value& instance, const BufferSet& ends) {
  const std::vector<Store> stores = stores_in(body);
  BufferSet varying;
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Store& store : stores) {
      if (store.buffer->is_local() && !ends.contains(store.buffer) &&
          !varying.contains(store.buffer) && varies(store, instance, varying)) {
        grew = varying.insert(store.buffer).second;
      }
    }
  }
  return varying;
}

/// For a store whose members may add to one element.
void add_meeting_loop(Store& store, const Value& member) {
  const auto moves = [&](const Value& value) { return value.depends_on(member); };
  if (std::ranges::any_of(store.indices, moves) || std::ranges::any_of(store.loops(), is_dynamic)) {
    store.scattered.insert(store.scattered.begin(), member);
    return;
  }
  Values common;
  Values own;
  for (const Value& condition : conjuncts(store.guard))
    (moves(condition) ? own : common).push_back(condition);
  store.value = only_if(all_of(own), store.value);
  store.guard = all_of(common);
  store.combine = addition_of(store.value->type);
  store.folded.insert(store.folded.begin(), member);
}

}  // namespace

void tile_instances(Recurrence& recurrence, const Value& instance, int members,
                    const Owners& owners, Scratch& scratch) {
  Body& body = recurrence.body;
  const Value count = extent_of(instance);
  const Value member = loop_variable(kMemberLoop, int_value(members), instance->label);
  const Value tile = new_loop(scratch, ceil_divide(count, members), instance->label + "_tile");
  BufferSet ends;
  visit_work<Sweep>(body, [&](const Sweep& sweep) {
    if (sweep.stop) ends.insert(sweep.stop);
  });
  BufferSet widened;
  for (const BufferRef& local : varying_locals(body, instance, ends)) {
    const BufferRef wide = new_local(scratch, local->name, local->purpose, local->dtype,
                                     joined(local->shape, {int_value(members)}));
    body = redirect(std::move(body), local, wide,
                    [&](const Values& indices) { return joined(indices, {member}); });
    widened.insert(wide);
  }
  // Past the end, a member repeats the last instance, and stores only to its locals.
  const Value position = tile * int_value(members) + member;
  const bool divides = is_multiple_of(count, members);
  const Value exists = divides ? constant(true) : less(position, count);
  body = map_values(
      std::move(body),
      Substitution({{instance, divides ? position : minimum(position, count - int_value(1))}}));
  visit_work<Store>(body, [&](Store& store) {
    if (ends.contains(store.buffer)) {
      store.value = !fold(Combine::kOr, member, !store.value);
    } else if (widened.contains(store.buffer)) {
      store.owned.insert(store.owned.begin(), member);
    } else if (!store.buffer->is_local()) {
      store.guard = store.guard & exists;
      if (!store.accumulates || contains(owners.at(store.buffer), instance)) {
        store.owned.insert(store.owned.begin(), member);
      } else {
        add_meeting_loop(store, member);
      }
    }
  });
  std::ranges::replace(recurrence.instances, Value(instance), tile);
  recurrence.team.member = member;
}

}  // namespace og
