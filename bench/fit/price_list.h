// Some placements of one kernel, ready to be priced under many Machines.
#pragma once

#include <map>

#include "jit/schedule/schedule.h"

namespace og::fit {

class PriceList {
 public:
  /// `scheduled` must outlive it.
  PriceList(const ScheduledKernel& scheduled, std::vector<Placement> placements);

  /// In cycles, and infinite for a placement that is not legal.
  [[nodiscard]] std::vector<double> prices(const Machine& machine) const;

  /// What the search would choose, which need not be in the list.
  [[nodiscard]] Placement choice(const Machine& machine) const;

  [[nodiscard]] const Target& target() const { return scheduled_.setting.target; }

 private:
  const ScheduledKernel& scheduled_;
  std::vector<Placement> placements_;
  /// By the order of the axes. Making one takes far longer than a price does.
  std::map<std::vector<std::size_t>, Workload> workloads_;
};

}  // namespace og::fit
