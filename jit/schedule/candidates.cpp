#include "jit/schedule/candidates.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "jit/cost/profile.h"

namespace og {
namespace {

constexpr int kLongestUnroll = 16;
constexpr int kLongestSerial = 4096;
/// A loop this short starts out unrolled.
constexpr double kTiny = 4;
constexpr std::size_t kLeadingAxes = 3;

std::vector<int> vector_widths(const Setting& setting) {
  const int natural = setting.target.vector_bytes / size_in_bytes(setting.arithmetic);
  if (setting.target.has_simd()) return {1, natural, natural / 2};
  // Twice the width makes a whole access of halves.
  return {1, 2 * natural, natural, natural / 2};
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
    if (is_dynamic(axis.variable) || (axis.is_in_order && axis.longest != 0)) continue;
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

/// `plain` with each warp along its fastest spread axis. That alone changes nothing, but another
/// axis can then take threads while the warp stays coalesced.
std::optional<Placement> in_whole_warps(const Kernel& kernel, Placement plain) {
  for (auto axis = plain.order.rbegin(); axis != plain.order.rend(); ++axis) {
    if (!plain.splits[*axis].spread) continue;
    if (*axis == plain.order.back() || kernel.axes[*axis].extent < kWarp) break;
    plain.splits[*axis].threads = kWarp;
    return plain;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::size_t> source_order(const Kernel& kernel) {
  std::vector<std::size_t> order(kernel.axes.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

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

std::vector<Placement> starting_placements(const Kernel& kernel,
                                           const std::vector<std::size_t>& order,
                                           const Setting& setting) {
  const Placement plain = plain_placement(kernel, order, setting.target, false);
  const Placement spread = plain_placement(kernel, order, setting.target, true);
  std::vector<Placement> starts{plain};
  if (!order.empty()) {
    const int natural = setting.target.vector_bytes / size_in_bytes(setting.arithmetic);
    starts.push_back(along_fastest(kernel, plain, natural));
    starts.push_back(along_fastest(kernel, spread, 1));
    if (spread != plain) starts.push_back(along_fastest(kernel, spread, natural));
    if (auto in_warps = in_whole_warps(kernel, plain)) starts.push_back(*std::move(in_warps));
  }
  return starts;
}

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
  return target.has_cooperating_threads() ? std::vector<int>{128, 256, 64} : std::vector<int>{1};
}

}  // namespace og
