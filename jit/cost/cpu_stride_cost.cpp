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

Walk::Walk(const Workload& workload, const Placement& placement)
    : machine_(workload.machine),
      placement_(placement),
      applies_(workload.target.relies_on_prefetching() &&
               std::ranges::all_of(workload.profile.streams, passes_once)) {}

void Walk::add(const Stream& stream, std::size_t loop, double trips, double advance) {
  const double element = size_in_bytes(stream.buffer->dtype);
  if (!applies_ || stream.elements * element < machine_.cache) return;

  Box trip;
  double rivals = stream.regions;
  for (std::size_t axis = 0; axis < stream.strides.size(); ++axis) {
    const double step = stream.strides[axis] * element;
    const double count = placement_.splits[axis].tile() + stream.halo[axis];
    trip.add_side(step, count);
    if (step > 0 && std::fmod(step, kPage) == 0) rivals *= count;
  }
  const Box::Footprint footprint = trip.footprint(element, machine_.line);
  const double runs = trips * stream.regions * footprint.runs;
  const bool skips_lines = advance > machine_.line * footprint.granules / footprint.runs;
  if (skips_lines || advance >= kPage) {
    // One that skips lines leaps at each page, and again when it comes back for the rest.
    leaps_ += runs * std::min(1.0, advance / kPage);
  } else if (advance < machine_.line) {
    rivals_.resize(std::max(rivals_.size(), loop + 1));
    rivals_[loop].runs += rivals;
    rivals_[loop].returns += runs * (1 - advance / machine_.line);
  }
}

double Walk::cycles() const {
  double evictions = 0;
  for (const Rivals& rivals : rivals_) {
    if (rivals.runs > machine_.ways) evictions += rivals.returns;
  }
  return leaps_ * machine_.cycles_per_leap + evictions * machine_.cycles_per_eviction;
}

}  // namespace og
