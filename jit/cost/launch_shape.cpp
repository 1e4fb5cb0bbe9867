#include "jit/cost/launch_shape.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace og {
namespace {

/// The external compiler unrolls a loop this short.
constexpr double kTinyLoop = 4;

}  // namespace

LaunchShape::LaunchShape(const Workload& workload, const Placement& placement)
    : workload_(workload), placement_(placement) {
  lay_out_axes();
  lay_out_loops();
}

void LaunchShape::lay_out_axes() {
  const double team = placement_.team();
  double threads_left = workload_.machine.warp;
  double teams_in_warp = std::max(1.0, workload_.machine.warp / team);
  double teams_in_block = placement_.block() / team;
  double teams = 1;
  for (auto i = placement_.order.rbegin(); i != placement_.order.rend(); ++i) {
    if (*i >= kProfiledAxes) continue;
    const Axis& axis = workload_.kernel.axes[*i];
    const Split& split = placement_.splits[*i];
    AxisUse& use = axes_[*i];
    use.counts = counts_of(axis, split);
    use.threads_below = workload_.machine.warp / threads_left;
    use.teams_below = workload_.machine.warp / teams_in_warp;
    use.threads_in_warp = std::min<double>(threads_left, split.threads);
    threads_left /= use.threads_in_warp;
    use.teams_in_warp = std::min(teams_in_warp, use.counts.spread);
    teams_in_warp /= use.teams_in_warp;
    const double in_block = std::min(teams_in_block, use.counts.spread);
    teams_in_block /= in_block;
    use.warps_in_block = in_block / use.teams_in_warp * split.threads / use.threads_in_warp;
    use.span_in_block = std::min(axis.extent, in_block * use.counts.serial * split.tile());
    use.span_at_once = use.counts.serial > 1 ? split.tile() : use.span_in_block;
    // Blocks that hold a little more than one row each begin anywhere in one.
    if (in_block == use.counts.spread && in_block > 1 && teams_in_block > 1 && teams_in_block < 2)
      use.span_at_once /= 2;
    use.has_tail = use.counts.spread * use.counts.serial * split.tile() != axis.extent;
    teams *= use.counts.spread;
    // Finding its digit takes a shift and a mask, or a division.
    const auto spread = static_cast<std::uint64_t>(use.counts.spread);
    const double per_digit = workload_.machine.instructions_per_digit;
    if (spread > 1) instructions_ += per_digit * (std::has_single_bit(spread) ? 1 : 3);
    if (split.threads > 1) instructions_ += per_digit;
  }
  blocks_ = std::ceil(teams * team / placement_.block());
}

void LaunchShape::lay_out_loops() {
  const Machine& machine = workload_.machine;
  const std::vector<Place>& places = workload_.profile.places;
  loops_.assign(places.size(), {.trips = 1});
  std::map<std::tuple<std::size_t, std::size_t, int>, std::size_t> firsts;
  for (std::size_t i = 1; i < places.size(); ++i) {
    const double serial = axes_[places[i].axis].counts.serial;
    loops_[i] = loops_[places[i].outer];
    const AxisSet& bounded_along = workload_.profile.bounded_along[places[i].axis];
    const double warps = bounded_along.any() ? std::max(1.0, placement_.block() / machine.warp) : 1;
    double extents_in_warp = 1;
    for_each_axis(bounded_along, [&](std::size_t axis) {
      extents_in_warp *= axes_[axis].threads_in_warp * axes_[axis].teams_in_warp;
    });
    if (serial == 1) continue;
    loops_[i].trips *= serial * (1 + machine.divergence * std::log2(extents_in_warp) +
                                 machine.straggling * std::log2(warps));
    loops_[i].first =
        firsts.try_emplace({loops_[i].first, places[i].axis, places[i].sweep}, i).first->second;
    instructions_ += machine.instructions_per_trip * loops_[i].trips;
  }
}

std::size_t LaunchShape::loop_of(std::size_t place, const AxisSet& axes) const {
  const std::vector<Place>& places = workload_.profile.places;
  while (place != 0 && !(axes[places[place].axis] && axes_[places[place].axis].counts.serial > 1)) {
    place = places[place].outer;
  }
  return loops_[place].first;
}

Copies LaunchShape::copies_of(const AxisSet& axes) const {
  Copies copies;
  for_each_axis(axes, [&](std::size_t axis) {
    copies.unrolled *= placement_.splits[axis].unroll;
    copies.lanes *= placement_.splits[axis].vector;
    const Split& split = placement_.splits[axis];
    const double extent = workload_.kernel.axes[axis].extent;
    const bool is_tiny_loop = !split.spread && split.tile() == split.unroll && extent <= kTinyLoop;
    copies.are_all_points &=
        is_tiny_loop || split.unroll * (workload_.target.has_simd() ? 1 : split.vector) >= extent;
    copies.has_tail |= axes_[axis].has_tail;
  });
  copies.in_registers = copies.unrolled * (workload_.target.has_simd() ? 1 : copies.lanes);
  return copies;
}

}  // namespace og
