// What large strides cost on a CPU, beyond the cache lines that they touch. Take the column sums
// `y[n] = sum(x[k, n] for k < K)` of a large row-major matrix:
//
// With `k` as the inner loop, each trip moves to another page. The hardware prefetcher stops at the
// end of a page, so each trip is a prefetch miss.
//
// With `k` unrolled, the inner loop reads K rows side by side. Rows that are whole pages apart map
// to one set of L1. If they outnumber its ways, each line is evicted before the next trip reads the
// rest of it: a conflict miss. Reading a whole line of each row in one trip avoids that.
#pragma once

#include <vector>

#include "jit/cost/demand.h"

namespace og {

class CpuStrideCost {
 public:
  CpuStrideCost(const Workload& workload, const Placement& placement);

  /// A stream in the loop numbered `loop`, which moves it by `advance` bytes in each trip.
  void add(const Stream& stream, std::size_t loop, double trips, double advance);

  /// Of one task. Zero on a target that does not rely on prefetching.
  [[nodiscard]] double cycles() const;

 private:
  /// The accesses of one loop that map to the same set of L1.
  struct SetConflicts {
    double lines = 0;   // In use at once.
    double reuses = 0;  // Accesses to a line that an earlier trip began, in all the trips.
  };

  const Machine& machine_;
  const Placement& placement_;
  bool applies_;
  double prefetch_misses_ = 0;
  std::vector<SetConflicts> conflicts_;  // By loop.
};

}  // namespace og
