#include "jit/team/price_team.h"

#include <algorithm>

#include "jit/cost/cost.h"
#include "jit/passes/flatten.h"
#include "jit/team/divide_store.h"

namespace og {
namespace {

/// The stores as a kernel of all the instances, placed as the team divides the first.
double cycles_of_phase(Nest phase, const Recurrence& recurrence, const TeamPolicy& policy,
                       bool aligned) {
  Substitution::Bindings first;
  for (const Value& instance : recurrence.instances) first.emplace_back(instance, int_value(0));
  const Division division =
      divide_store(map_values(phase.stores[0], Substitution(first)), recurrence.team,
                   SharedLoops(recurrence.body, policy), policy);
  for (Store& store : phase.stores) store.owned = joined(recurrence.instances, store.owned);
  auto [kernel, placement] = as_placed_kernel(flatten_nest(std::move(phase)), division,
                                              recurrence.team.threads, policy.target);
  for (const Value& instance : recurrence.instances)
    placement.splits[kernel.axis_of(instance)].spread = true;
  const Workload workload{kernel, profile_of(kernel, placement.order, policy.arithmetic),
                          policy.target, machine_for(policy.target), aligned};
  return cost_of(workload, placement, 0).cycles;
}

}  // namespace

double cycles_of_team(const Recurrence& recurrence, const TeamPolicy& policy, bool aligned) {
  std::vector<Nest> phases;
  for (const Work& work : recurrence.body) {
    const auto* store = std::get_if<Store>(&work.node);
    if (store == nullptr) return Cost().cycles;
    if (phases.empty() || phases.back().loops() != store->loops()) phases.emplace_back();
    phases.back().stores.push_back(*store);
  }
  const double launch = machine_for(policy.target).cycles_per_launch;
  // While one block is in one phase, its neighbours are in the others.
  std::vector<double> cycles;
  cycles.reserve(phases.size());
  for (const Nest& phase : phases)
    cycles.push_back(cycles_of_phase(phase, recurrence, policy, aligned) - launch);
  return launch + overlapped(cycles);
}

}  // namespace og
