#include "bench/fit/price_list.h"

#include "jit/support/error.h"

namespace og::fit {

PriceList::PriceList(const ScheduledKernel& scheduled, std::vector<Placement> placements)
    : scheduled_(scheduled), placements_(std::move(placements)) {
  for (const Placement& placement : placements_) {
    if (placement.splits.size() != scheduled.kernel.axes.size())
      throw ArgumentError("a placement does not have the axes of its kernel");
    if (workloads_.contains(placement.order)) continue;
    workloads_.emplace(placement.order,
                       workload_of(scheduled.kernel, scheduled.setting, placement.order));
  }
}

std::vector<double> PriceList::prices(const Machine& machine) const {
  // A copy, since several fits may run at once.
  auto workloads = workloads_;
  for (auto& [order, workload] : workloads) workload.machine = machine;
  std::vector<double> cycles;
  for (const Placement& placement : placements_) {
    const Cost cost =
        is_legal(scheduled_.kernel, placement, target())
            ? cost_of(workloads.at(placement.order), placement, scheduled_.setting.scratch_bytes)
            : Cost{};
    cycles.push_back(cost.cycles);
  }
  return cycles;
}

Placement PriceList::choice(const Machine& machine) const {
  Setting setting = scheduled_.setting;
  setting.machine = machine;
  return cheapest_placement(scheduled_.kernel, setting).placement;
}

}  // namespace og::fit
