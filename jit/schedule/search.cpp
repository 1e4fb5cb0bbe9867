#include "jit/schedule/search.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "jit/optimize/linear.h"

namespace og {
namespace {

constexpr int kLongestUnroll = 16;
constexpr int kLongestSerial = 4096;
/// A loop this short starts out unrolled.
constexpr double kTiny = 4;
constexpr std::size_t kLeadingAxes = 3;

std::vector<int> vector_widths(const Setting& setting) {
  const int natural = setting.target.vector_bytes / size_in_bytes(setting.arithmetic);
  // Twice the width makes a whole access of halves.
  if (setting.target.is_cuda()) return {1, 2 * natural, natural, natural / 2};
  return {1, natural, natural / 2};
}

/// The splits that differ from `split` in one digit, or by moving a factor between two.
std::vector<Split> neighbours(const Axis& axis, const Split& split, const Setting& setting) {
  std::vector<Split> found;
  const auto offer = [&](Split other) {
    if (!other.spread) other.serial = 1;
    const bool wasteful = static_cast<double>(other.tile()) * other.serial >= 2 * axis.extent;
    if (other != split && !wasteful) found.push_back(other);
  };
  const auto with = [&](int Split::*digit, int count) {
    Split other = split;
    other.*digit = count;
    offer(other);
    // The same span, at the expense of another digit.
    for (int Split::*payer : {&Split::serial, &Split::unroll, &Split::threads}) {
      Split traded = other;
      traded.*payer = split.*payer * split.*digit / count;
      const bool whole = traded.*payer * count == split.*payer * split.*digit;
      if (payer != digit && whole && traded.unroll <= kLongestUnroll &&
          std::has_single_bit(static_cast<unsigned>(traded.threads))) {
        offer(traded);
      }
    }
  };
  Split toggled = split;
  toggled.spread = !split.spread;
  offer(toggled);
  for (int count = 1; count <= kLargestBlock && axis.may_cooperate; count *= 2)
    with(&Split::threads, count);
  for (const int count : vector_widths(setting)) with(&Split::vector, count);
  const auto chunks =
      static_cast<std::int64_t>(std::ceil(axis.extent / (split.threads * split.vector)));
  for (int count = 1; count <= kLongestUnroll; ++count) {
    if (std::has_single_bit(static_cast<unsigned>(count)) || chunks % count == 0)
      with(&Split::unroll, count);
  }
  const auto tiles = static_cast<std::int64_t>(std::ceil(axis.extent / split.tile()));
  for (int count = 1; count <= kLongestSerial && axis.may_spread; ++count) {
    if (!std::has_single_bit(static_cast<unsigned>(count)) && (count > 64 || tiles % count != 0))
      continue;
    Split other = split;
    other.spread = true;
    other.serial = count;
    offer(other);
  }
  return found;
}

std::vector<int> block_sizes(const Target& target) {
  return target.is_cuda() ? std::vector<int>{128, 256, 64} : std::vector<int>{1};
}

/// The placement that is always legal. With `leaves_partials` it also spreads folds, which may
/// take more scratch than there is.
Placement plain_placement(const Kernel& kernel, std::vector<std::size_t> order,
                          const Target& target, bool leaves_partials) {
  Placement placement{std::vector<Split>(kernel.axes.size()), std::move(order),
                      block_sizes(target)[0]};
  double copies = 1;
  for (std::size_t i = 0; i < std::min(kernel.axes.size(), kProfiledAxes); ++i) {
    const Axis& axis = kernel.axes[i];
    const auto places = [&](const Store& store) {
      return contains(store.loops(), axis.variable) &&
             (leaves_partials || !contains(store.folded, axis.variable));
    };
    if (is_dynamic(axis.variable)) continue;
    if (axis.extent <= kTiny && copies * axis.extent <= 4 * kLongestUnroll) {
      placement.splits[i].unroll = static_cast<int>(axis.extent);
      copies *= axis.extent;
    } else {
      placement.splits[i].spread = axis.may_spread && std::all_of(kernel.nest.stores.begin(),
                                                                  kernel.nest.stores.end(), places);
    }
  }
  return placement;
}

/// Those along which a tensor of some size can be accessed with wide instructions.
AxisSet consecutive_axes(const Profile& profile) {
  AxisSet axes;
  const double worth_widening = profile.bytes_moved / 100;
  for (const Stream& stream : profile.streams) {
    if (stream.elements * size_in_bytes(stream.buffer->dtype) >= worth_widening)
      axes |= stream.consecutive;
  }
  return axes;
}

class Search {
 public:
  Search(const Kernel& kernel, const Setting& setting, const std::vector<std::size_t>& order)
      : kernel_(kernel),
        setting_(setting),
        workload_{kernel, profile_of(kernel, order, setting.arithmetic), setting.target,
                  machine_for(setting.target), setting.aligned},
        consecutive_(consecutive_axes(workload_.profile)) {}

  [[nodiscard]] Choice priced(Placement placement) const {
    const Cost cost = is_legal(kernel_, placement, setting_.target)
                          ? cost_of(workload_, placement, setting_.scratch_bytes)
                          : Cost{};
    return {std::move(placement), cost, workload_.profile.bytes_moved};
  }

  [[nodiscard]] bool is_worth_pricing(const Placement& placement) const {
    return is_legal(kernel_, placement, setting_.target) && !wastes_the_vector(placement);
  }

  [[nodiscard]] Choice descend(Choice best) const {
    constexpr int kMostSweeps = 6;
    const std::vector<std::size_t> order = best.placement.order;
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      const double before = best.cost.cycles;
      for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
        if (*axis >= kProfiledAxes || is_dynamic(kernel_.axes[*axis].variable)) continue;
        Placement trial = best.placement;
        for (const Split& split : neighbours(kernel_.axes[*axis], trial.splits[*axis], setting_)) {
          trial.splits[*axis] = split;
          keep_better(trial, best);
        }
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

 private:
  /// On a GPU, lanes that make no access wide are only unrolled copies that keep another axis from
  /// having the vector.
  [[nodiscard]] bool wastes_the_vector(const Placement& placement) const {
    for (std::size_t axis = 0; axis < std::min(placement.splits.size(), kProfiledAxes); ++axis) {
      if (placement.splits[axis].vector > 1 && !consecutive_[axis])
        return setting_.target.is_cuda();
    }
    return false;
  }

  /// A change must gain something real, so that ties go to the plainer placement.
  void keep_better(const Placement& trial, Choice& best) const {
    if (!is_worth_pricing(trial)) return;
    const Cost cost = cost_of(workload_, trial, setting_.scratch_bytes);
    if (cost.cycles < 0.999 * best.cost.cycles) best = {trial, cost, best.bytes_moved};
  }

  const Kernel& kernel_;
  const Setting& setting_;
  Workload workload_;
  AxisSet consecutive_;
};

std::vector<std::size_t> source_order(const Kernel& kernel) {
  std::vector<std::size_t> order(kernel.axes.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// The order of the axes in memory, and then the same with another axis as the fastest.
std::vector<std::vector<std::size_t>> candidate_orders(const Kernel& kernel, DType arithmetic) {
  const auto natural =
      memory_order(profile_of(kernel, source_order(kernel), arithmetic), kernel.axes.size());
  std::vector<std::vector<std::size_t>> orders{natural};
  for (std::size_t i = natural.size(); i-- > 0 && orders.size() < kLeadingAxes;) {
    const Axis& axis = kernel.axes[natural[i]];
    if (i + 1 == natural.size() || axis.extent <= kTiny || is_dynamic(axis.variable)) continue;
    std::vector<std::size_t>& order = orders.emplace_back(natural);
    std::rotate(order.begin() + static_cast<std::ptrdiff_t>(i),
                order.begin() + static_cast<std::ptrdiff_t>(i) + 1, order.end());
  }
  return orders;
}

/// `plain` with a vector of `width` along its fastest axis, and with a team for it to be folded by.
Placement along_fastest(const Kernel& kernel, Placement plain, int width) {
  const std::size_t fastest = plain.order.back();
  const Axis& axis = kernel.axes[fastest];
  if (fastest >= kProfiledAxes || (width == 1 && axis.extent <= kTiny)) return plain;
  Split& split = plain.splits[fastest];
  split.unroll = 1;
  split.vector = width;
  if (axis.may_cooperate) {
    split.threads = static_cast<int>(std::bit_floor(
        static_cast<unsigned>(std::clamp<double>(axis.extent / width, 1, 4 * kWarp))));
  }
  return plain;
}

}  // namespace

Choice cheapest_placement(const Kernel& kernel, const Setting& setting) {
  std::optional<Choice> best;
  for (const auto& order : candidate_orders(kernel, setting.arithmetic)) {
    const Search search(kernel, setting, order);
    const Placement plain = plain_placement(kernel, order, setting.target, false);
    const Placement spread = plain_placement(kernel, order, setting.target, true);
    std::vector<Placement> starts{plain};
    if (!order.empty()) {
      const int natural = setting.target.vector_bytes / size_in_bytes(setting.arithmetic);
      starts.push_back(along_fastest(kernel, plain, natural));
      starts.push_back(along_fastest(kernel, spread, 1));
      if (spread != plain) starts.push_back(along_fastest(kernel, spread, natural));
    }
    for (const Placement& start : starts) {
      if (!search.is_worth_pricing(start)) continue;
      Choice found = search.descend(search.priced(start));
      if (!best || found.cost.cycles < 0.999 * best->cost.cycles) best = std::move(found);
    }
  }
  return std::move(best).value();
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
