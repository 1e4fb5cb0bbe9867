#include "jit/team/mask_sweeps.h"

#include <algorithm>
#include <cstdint>

#include "jit/ordered/accesses.h"
#include "jit/ordered/extract.h"
#include "jit/team/tile_instances.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Leaves room to round a length up.
constexpr std::int64_t kLongestSweep = std::int64_t{1} << 61;

/// At least the extent. A multiple of every chunk's length needs no second guard.
Value fixed_length(const Value& extent) {
  constexpr std::int64_t kRound = 1024;
  if (extent.is_static() && extent->bounds.high <= kLongestSweep) return extent;
  const std::int64_t most = std::clamp<std::int64_t>(extent->bounds.high, 1, kLongestSweep);
  return int_value(most < kRound ? most : (most + kRound - 1) / kRound * kRound);
}

/// Whether instances would add to the same elements, if they took their last steps together. So it
/// is in the reverse of a scan that each has left at a step of its own.
bool ends_together(const Sweep& sweep, const Values& instances, Scratch& scratch) {
  const Value& extent = extent_of(sweep.step);
  const auto reads_a_local = [](const Values& values) {
    return std::ranges::any_of(buffers_in(values), &Buffer::is_local);
  };
  if (sweep.stop || !reads_a_local({extent}) || reads_any(extent, buffers_written(sweep.body)))
    return false;
  const auto has_neighbours = [&](const Value& instance) {
    return neighbours_in_step({{sweep}}, instance) != 1;
  };
  if (std::ranges::none_of(instances, has_neighbours)) return false;
  const Value left = new_loop(scratch, fixed_length(extent), "");
  Substitution from_the_end({{sweep.step, unguarded(extent) - int_value(1) - left}});
  return std::ranges::any_of(stores_in(sweep.body), [&](const Store& store) {
    Values indices;
    for (const Value& index : store.indices) indices.push_back(without_checks(index).value);
    return store.accumulates && !store.buffer->is_local() && reads_a_local(indices) &&
           !reads_a_local(from_the_end(indices));
  });
}

/// `running` is false for an instance that has left a sweep around this body.
Body mask(Body body, const Value& running, Recurrence& whole, Scratch& scratch) {
  Body masked;
  for (Work& work : body) {
    auto* sweep = std::get_if<Sweep>(&work.node);
    if (sweep == nullptr || (!sweep->stop && extent_of(sweep->step).is_static())) {
      if (sweep != nullptr) sweep->body = mask(std::move(sweep->body), running, whole, scratch);
      masked.push_back(std::move(work));
      continue;
    }
    const Value extent = extent_of(sweep->step);
    const Value step = new_loop(scratch, fixed_length(extent), sweep->step->label);
    const BufferRef steps =
        new_counter(scratch, "steps", "how many steps of a scan are to run", extent);
    const BufferRef done = new_local(scratch, "done", "", DType::kBool, {});
    const Value count = element(steps, {});
    Value own_step = step;
    Value valid = less(step, count);
    if (ends_together(*sweep, whole.instances, scratch)) {
      whole.team.maxima.insert(steps);
      own_step = step - standing_for(maximum(extent, int_value(0)), steps, {}) + unguarded(extent);
      valid = valid & running & !less(own_step, int_value(0));
      if (unguarded(extent) != extent) valid = valid & extent[0];
    }
    const Value expected =
        sweep->expected_steps.value_or(extent.is_static() ? minimum(count, extent) : extent);
    if (sweep->stop) {
      // The rest of the step still runs, so the count changes only at its end.
      const BufferRef next = new_counter(scratch, "steps", "", extent);
      visit_work<Store>(sweep->body, [&](Store& store) {
        if (store.buffer == sweep->stop)
          store = setting(next, {}, only_if(store.guard & !store.value, count), {});
      });
      sweep->body.push_back({setting(steps, {}, element(next, {}), {})});
    }
    Body inside =
        mask(at_step(std::move(sweep->body), sweep->step, own_step, valid), valid, whole, scratch);
    inside.push_back({setting(done, {}, !less(step + int_value(1), count), {})});
    masked.push_back({setting(steps, {}, only_if(running, extent), {})});
    masked.push_back({setting(done, {}, !less(int_value(0), count), {})});
    masked.push_back(
        {Sweep{.step = step, .body = std::move(inside), .stop = done, .expected_steps = expected}});
  }
  return masked;
}

/// A step that is masked stores nothing, but its reads may still run, at indices that hold a count.
void start_counters(Body& body) {
  Body start;
  for (const BufferRef& local : buffers_written(body)) {
    if (local->holds != Buffer::Holds::kCounts) continue;
    const auto first = std::ranges::find_if(
        body, [&](const Work& work) { return !writes_of(local, {work}).empty(); });
    const auto* store = std::get_if<Store>(&first->node);
    if (store == nullptr || !is_true(store->guard)) start.push_back({zeroing(local)});
  }
  body.insert(body.begin(), start.begin(), start.end());
}

}  // namespace

Program mask_sweeps(Program program) {
  for_each_recurrence(program, [&](Recurrence& recurrence) {
    recurrence.body = mask(std::move(recurrence.body), constant(true), recurrence, program.scratch);
    start_counters(recurrence.body);
  });
  return program;
}

}  // namespace og
