#include "jit/team/hoist_invariants.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "jit/ordered/extract.h"
#include "jit/team/policy.h"
#include "jit/team/settled.h"

namespace og {
namespace {

/// Of the elements of one table.
constexpr double kMostPerThread = 8;
constexpr double kMostPerTeam = 512;

void hoist_from(Recurrence& recurrence, Scratch& scratch) {
  const Values bound = joined(recurrence.instances, {recurrence.team.number});
  Values steps;
  visit_work<Sweep>(recurrence.body, [&](const Sweep& sweep) { steps.push_back(sweep.step); });
  const double most = std::max(kMostPerTeam, kMostPerThread * recurrence.team.threads);
  Settled settled(recurrence.body);
  LocalTables tables(scratch, "what every step of a scan reads");
  Body body;
  Extraction extract([&](const Value& value) -> std::optional<Value> {
    if (value.depends_on_any(steps) || !settled.holds(value)) return {};
    Values loops = variables_beyond(value, bound);
    if (std::ranges::any_of(loops, is_dynamic) || most_points(loops) > most ||
        !widest_read(value, loops))
      return {};
    std::ranges::stable_partition(loops,
                                  [](const Value& loop) { return loop->loop != kMemberLoop; });
    return tables.read(value, loops, body);
  });
  for (Work& work : recurrence.body) {
    auto* sweep = std::get_if<Sweep>(&work.node);
    if (sweep == nullptr) continue;
    visit_work<Store>(sweep->body, [&](Store& store) {
      if (!moves_a_chunk(store)) store = map_values(store, std::ref(extract));
    });
  }
  extend(body, std::move(recurrence.body));
  recurrence.body = std::move(body);
}

}  // namespace

Program hoist_invariants(Program program) {
  for_each_recurrence(program, [&](Recurrence& each) { hoist_from(each, program.scratch); });
  return program;
}

}  // namespace og
