// What the order of a task's accesses costs on the CPU, beyond the lines that they touch. Both
// costs arise where a loop runs across the grain of a tensor.
#pragma once

#include <vector>

#include "jit/cost/demand.h"

namespace og {

class Walk {
 public:
  Walk(const Workload& workload, const Placement& placement);

  /// A stream in the loop numbered `loop`, which moves it by `advance` bytes in each trip.
  void add(const Stream& stream, std::size_t loop, double trips, double advance);

  [[nodiscard]] double cycles() const;

 private:
  /// The runs of one trip that compete for one set of the first cache.
  struct Rivals {
    double runs = 0;
    double returns = 0;  // To a line that an earlier trip began, in all the trips.
  };

  const Machine& machine_;
  const Placement& placement_;
  bool applies_;
  double leaps_ = 0;
  std::vector<Rivals> rivals_;  // By loop.
};

}  // namespace og
