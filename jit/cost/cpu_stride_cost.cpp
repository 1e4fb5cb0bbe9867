#include "jit/cost/cpu_stride_cost.h"

#include <algorithm>
#include <cmath>

#include "jit/cost/box.h"
#include "jit/cost/machine.h"

namespace og {
namespace {

/// Otherwise it is not known which accesses come from memory.
bool passes_once(const Stream& stream) {
  return stream.guessed.none() && stream.visits <= stream.elements;
}

}  // namespace

CpuStrideCost::CpuStrideCost(const Workload& workload, const Placement& placement)
    : machine_(workload.machine),
      placement_(placement),
      applies_(workload.target.relies_on_prefetching() &&
               std::ranges::all_of(workload.profile.streams, passes_once)) {}

void CpuStrideCost::add(const Stream& stream, std::size_t loop, double trips, double advance) {
  const double element = size_in_bytes(stream.buffer->dtype);
  if (!applies_ || stream.elements * element < machine_.private_cache) return;

  Box trip;
  double lines_in_one_set = stream.regions;
  for (std::size_t axis = 0; axis < stream.strides.size(); ++axis) {
    const double step = stream.strides[axis] * element;
    const double count = placement_.splits[axis].tile() + stream.halo[axis];
    trip.add_side(step, count);
    if (step > 0 && std::fmod(step, kPage) == 0) lines_in_one_set *= count;
  }
  const Box::Footprint footprint = trip.footprint(element, machine_.line);
  const double runs = trips * stream.regions * footprint.runs;
  const bool skips_lines = advance > machine_.line * footprint.granules / footprint.runs;
  if (skips_lines || advance >= kPage) {
    // It misses at each new page, and again when it comes back for the lines that it skipped.
    prefetch_misses_ += runs * std::min(1.0, advance / kPage);
  } else if (advance < machine_.line) {
    conflicts_.resize(std::max(conflicts_.size(), loop + 1));
    conflicts_[loop].lines += lines_in_one_set;
    conflicts_[loop].reuses += runs * (1 - advance / machine_.line);
  }
}

double CpuStrideCost::cycles() const {
  double conflict_misses = 0;
  for (const SetConflicts& set : conflicts_) {
    if (set.lines > machine_.l1_ways) conflict_misses += set.reuses;
  }
  return prefetch_misses_ * machine_.cycles_per_prefetch_miss +
         conflict_misses * machine_.cycles_per_conflict_miss;
}

}  // namespace og
