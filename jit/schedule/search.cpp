#include "jit/schedule/search.h"

#include <algorithm>
#include <utility>

#include "jit/cost/launch_shape.h"
#include "jit/cost/streams.h"

namespace og {
namespace {

/// A change must gain something real, so that ties go to the plainer placement.
bool is_cheaper(const Cost& a, const Cost& b) { return a.cycles < 0.999 * b.cycles; }

double cycles_of(const Choice& choice) { return choice.cost.cycles; }

/// Those along which a tensor of some size can be accessed with wide instructions.
AxisSet consecutive_axes(const Profile& profile) {
  // Records take registers to pull apart, so they must be more of the traffic.
  constexpr double kWorthWidening = 0.01;
  constexpr double kWorthInterleaving = 0.15;
  AxisSet axes;
  for (const Stream& stream : profile.streams) {
    const double share =
        stream.elements * size_in_bytes(stream.buffer->dtype) / profile.bytes_moved;
    if (share >= kWorthWidening) axes |= stream.consecutive;
    if (share >= kWorthInterleaving) axes |= interleaved_axes(stream);
  }
  return axes;
}

/// The few trips that data is guessed to give a loop are no ground for sharing it among threads.
bool is_guessed_short(const Axis& axis) {
  constexpr double kFewTrips = 4;
  return is_dynamic(axis.variable) && axis.extent < kFewTrips;
}

/// A loop that data switches off may run nowhere, and threads that were to share it would then only
/// lengthen the grid. So it gets none if the other axes fill the device.
bool may_idle(const Axis& axis, const Workload& workload) {
  const Value& extent = extent_of(axis.variable);
  if (!extent.is(Prim::kSelect) || !extent[0].depends_on_data() || !extent[1].is_static())
    return false;
  double points = 1;
  for (const Axis& other : workload.kernel.axes) points *= other.may_spread ? other.extent : 1;
  return points >= 2 * workload.machine.processors * workload.machine.resident_threads;
}

/// Only one axis has the vector. One that loses it keeps its lanes as copies.
Placement with_split(Placement placement, std::size_t axis, const Split& split) {
  for (Split& other : placement.splits) {
    if (split.vector > 1) other.unroll *= std::exchange(other.vector, 1);
  }
  placement.splits[axis] = split;
  return placement;
}

class Search {
 public:
  Search(const Kernel& kernel, const Setting& setting, const std::vector<std::size_t>& order)
      : kernel_(kernel),
        setting_(setting),
        workload_(workload_of(kernel, setting, order)),
        consecutive_(consecutive_axes(workload_.profile)) {}

  [[nodiscard]] Choice priced(Placement placement) const {
    const Cost cost = is_legal(kernel_, placement, setting_.target)
                          ? cost_of(workload_, placement, setting_.scratch_bytes)
                          : Cost{};
    return {std::move(placement), cost};
  }

  [[nodiscard]] bool is_worth_pricing(const Placement& placement) const {
    return is_legal(kernel_, placement, setting_.target) && !wastes_the_vector(placement) &&
           !queues_bounded_loops(placement);
  }

  [[nodiscard]] Choice descend(Choice best) const {
    constexpr int kMostSweeps = 6;
    const std::vector<std::size_t> order = best.placement.order;
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      const double before = best.cost.cycles;
      for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
        if (*axis >= kProfiledAxes || is_guessed_short(kernel_.axes[*axis]) ||
            may_idle(kernel_.axes[*axis], workload_))
          continue;
        const Placement from = best.placement;
        for (const Split& split : neighbours(kernel_.axes[*axis], from.splits[*axis], setting_))
          keep_better(with_split(from, *axis, split), best);
      }
      Placement trial = best.placement;
      for (const int block : block_sizes(setting_.target)) {
        trial.smallest_block = block;
        keep_better(trial, best);
      }
      if (!(best.cost.cycles < before)) break;
    }
    return best;
  }

  /// For each axis, the cheapest other splits; and each other size of block.
  [[nodiscard]] std::vector<Choice> around(const Placement& centre) const {
    constexpr std::size_t kSplitsOfOneAxis = 2;
    std::vector<Choice> found;
    for (const std::size_t axis : centre.order) {
      if (axis >= kProfiledAxes) continue;
      std::vector<Choice> along;
      for (const Split& split : neighbours(kernel_.axes[axis], centre.splits[axis], setting_)) {
        const Placement trial = with_split(centre, axis, split);
        if (trial != centre && is_worth_pricing(trial)) along.push_back(priced(trial));
      }
      std::ranges::stable_sort(along, {}, cycles_of);
      along.resize(std::min(along.size(), kSplitsOfOneAxis));
      found.insert(found.end(), along.begin(), along.end());
    }
    for (const int block : block_sizes(setting_.target)) {
      Placement resized = centre;
      resized.smallest_block = block;
      if (resized.block() != centre.block()) found.push_back(priced(std::move(resized)));
    }
    return found;
  }

 private:
  /// Without SIMD, lanes that make no access wide are only unrolled copies that keep another axis
  /// from having the vector.
  [[nodiscard]] bool wastes_the_vector(const Placement& placement) const {
    for (std::size_t axis = 0; axis < std::min(placement.splits.size(), kProfiledAxes); ++axis) {
      const int lanes = placement.splits[axis].vector;
      if (lanes > 1 && (!consecutive_[axis] || overfills_accesses(axis, lanes)))
        return !setting_.target.has_simd();
    }
    return false;
  }

  /// Whether a thread would run several loops that data bounds, one after the other. They share
  /// nothing, and each would wait for the load of its bound.
  [[nodiscard]] bool queues_bounded_loops(const Placement& placement) const {
    bool repeats = false;
    for (const AxisSet& bounding : workload_.profile.bounded_along) {
      for_each_axis(bounding, [&](std::size_t axis) {
        const Split& split = placement.splits[axis];
        repeats |= split.spread && split.unroll * split.serial > 1;
      });
    }
    return repeats;
  }

  /// Whether the vector of every tensor along the axis would take more than two accesses.
  [[nodiscard]] bool overfills_accesses(std::size_t axis, int lanes) const {
    return std::ranges::all_of(workload_.profile.streams, [&](const Stream& stream) {
      return !(stream.consecutive | interleaved_axes(stream))[axis] ||
             lanes * size_in_bytes(stream.buffer->dtype) > 2 * setting_.target.vector_bytes;
    });
  }

  void keep_better(const Placement& trial, Choice& best) const {
    if (!is_worth_pricing(trial)) return;
    const Cost cost = cost_of(workload_, trial, setting_.scratch_bytes);
    if (is_cheaper(cost, best.cost)) best = {trial, cost};
  }

  const Kernel& kernel_;
  const Setting& setting_;
  Workload workload_;
  AxisSet consecutive_;
};

}  // namespace

Workload workload_of(const Kernel& kernel, const Setting& setting,
                     const std::vector<std::size_t>& order) {
  return {kernel, profile_of(kernel, order, setting.arithmetic), setting.target, setting.machine,
          setting.aligned};
}

Choice priced(const Kernel& kernel, const Setting& setting, Placement placement) {
  const Search search(kernel, setting, placement.order);
  return search.priced(std::move(placement));
}

std::vector<Choice> local_minima(const Kernel& kernel, const Setting& setting) {
  std::vector<Choice> minima;
  for (const auto& order : candidate_orders(kernel, setting.arithmetic)) {
    const Search search(kernel, setting, order);
    for (const Placement& start : starting_placements(kernel, order, setting)) {
      if (search.is_worth_pricing(start)) minima.push_back(search.descend(search.priced(start)));
    }
  }
  return minima;
}

Choice cheapest_placement(const Kernel& kernel, const Setting& setting) {
  // The first order is that of memory. The model does not see what DRAM gains by that, when
  // neighbouring blocks run together, so another must promise a little more.
  constexpr double kWorthReordering = 0.97;
  std::optional<Choice> best;
  for (Choice& found : local_minima(kernel, setting)) {
    const bool reorders = best && found.placement.order != best->placement.order;
    if (!best || (reorders ? found.cost.cycles < kWorthReordering * best->cost.cycles
                           : is_cheaper(found.cost, best->cost)))
      best = std::move(found);
  }
  // Another size of block may pay only once the splits have changed to suit it.
  const Placement winner = best.value().placement;
  const Search search(kernel, setting, winner.order);
  for (const int block : block_sizes(setting.target)) {
    if (block == winner.smallest_block || block < winner.team()) continue;
    Placement resized = winner;
    resized.smallest_block = block;
    Choice found = search.descend(search.priced(std::move(resized)));
    if (is_cheaper(found.cost, best->cost)) best = std::move(found);
  }
  return *std::move(best);
}

std::vector<Choice> runners_up(const Kernel& kernel, const Setting& setting) {
  constexpr std::size_t kMostOfEachKind = 6;
  /// The model is seldom further off than this.
  constexpr double kMostDearer = 3;
  const Choice cheapest = cheapest_placement(kernel, setting);
  std::vector<Choice> chosen;
  const auto choose_among = [&](std::vector<Choice> choices) {
    std::ranges::stable_sort(choices, {}, cycles_of);
    const std::size_t most = chosen.size() + kMostOfEachKind;
    for (Choice& choice : choices) {
      const bool is_new = choice.placement != cheapest.placement &&
                          std::ranges::count(chosen, choice.placement, &Choice::placement) == 0;
      if (is_new && chosen.size() < most && cycles_of(choice) <= kMostDearer * cycles_of(cheapest))
        chosen.push_back(std::move(choice));
    }
  };
  choose_among(local_minima(kernel, setting));
  choose_among(Search(kernel, setting, cheapest.placement.order).around(cheapest.placement));
  std::ranges::stable_sort(chosen, {}, cycles_of);
  return chosen;
}

Choice random_placement(const Kernel& kernel, const Setting& setting, std::mt19937_64& random) {
  constexpr int kMostCopies = 16;
  const auto pick = [&](const auto& options) { return options[random() % options.size()]; };
  std::vector<std::size_t> order = source_order(kernel);
  for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random() % i]);
  const Search search(kernel, setting, order);
  Choice choice =
      search.priced({std::vector<Split>(order.size()), order, pick(block_sizes(setting.target))});
  for (std::size_t step = 0; step < 4 * order.size(); ++step) {
    const std::size_t axis = pick(order);
    Placement trial = choice.placement;
    const std::vector<Split> splits = neighbours(kernel.axes[axis], trial.splits[axis], setting);
    if (splits.empty() || axis >= kProfiledAxes) continue;
    trial.splits[axis] = pick(splits);
    double copies = 1;
    for (const Split& split : trial.splits) copies *= split.unroll;
    Choice priced = search.priced(std::move(trial));
    if (copies <= kMostCopies && std::isfinite(priced.cost.cycles)) choice = std::move(priced);
  }
  return choice;
}

}  // namespace og
