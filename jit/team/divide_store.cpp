#include "jit/team/divide_store.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "jit/support/error.h"
#include "jit/team/settled.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Of the copies in one thread's code for one store.
constexpr int kLongestUnroll = 32;
constexpr int kMostCopies = 64;
/// Of a store that moves a chunk, which needs no constant indices.
constexpr std::int64_t kLoadsInFlight = 16;
/// On the CPU a local is in memory however it is indexed, so unrolling gains less.
constexpr int kLongestUnrollWithSimd = 4;

/// In the tensor that a store which moves a chunk loads or writes.
Value address_in_tensor(const Store& store) {
  const auto read =
      store.buffer->is_local() ? widest_read(store.value, store.loops()) : std::nullopt;
  return read ? address_of(*(*read)->buffer, (*read)->operands)
              : address_of(*store.buffer, store.indices);
}

/// The shortest stride first.
Values in_memory_order(const Store& store) {
  Values loops = store.loops();
  const Value address = address_in_tensor(store);
  std::ranges::stable_sort(loops, {}, [&](const Value& loop) {
    const double stride = std::abs(static_cast<double>(Linear(address).coefficient_of(loop)));
    // An index that comes from data is more often near its neighbours than a stride of time is.
    return stride == 0 && loop->loop != kChunkLoop ? 16 : stride == 0 ? 1e18 : stride;
  });
  return loops;
}

class Divider {
 public:
  Divider(const Store& store, const Team& team, const TeamPolicy& policy)
      : store_(store),
        team_(team),
        policy_(policy),
        kernel_(describe_kernel({{store}}, policy.target, false)) {}

  Division run(const SharedLoops& shared) && {
    const bool is_chunk = moves_a_chunk(store_);
    Values loops = is_chunk ? in_memory_order(store_) : loops_of_state(shared);
    std::erase_if(loops, is_dynamic);
    if (policy_.target.has_cooperating_threads()) {
      give_threads(loops, is_chunk);
    } else {
      give_lanes(loops, is_chunk);
    }
    unroll_the_rest(is_chunk);
    return std::move(division_);
  }

 private:
  [[nodiscard]] const Axis* find_axis(const Value& variable) const {
    const auto axis = std::ranges::find(kernel_.axes, variable, &Axis::variable);
    return axis == kernel_.axes.end() ? nullptr : &*axis;
  }

  [[nodiscard]] Values loops_of_state(const SharedLoops& shared) const {
    Values loops = joined(store_.owned, store_.scattered);
    std::ranges::reverse(loops);
    for (const Value& loop : joined(store_.folded, fold_variables(store_))) {
      if (!contains(loops, loop)) loops.push_back(loop);
    }
    std::erase_if(loops,
                  [&](const Value& loop) { return loop == team_.member || !shared.has(loop); });
    return loops;
  }

  [[nodiscard]] bool takes_threads(const Value& loop) const {
    const Axis* axis = find_axis(loop);
    return axis != nullptr && axis->may_cooperate &&
           (policy_.uses_atomics() || store_.value->type != Type::kReal ||
            !contains(store_.scattered, loop));
  }

  [[nodiscard]] bool takes_lanes(const Value& loop) const {
    const Axis* axis = find_axis(loop);
    const Value& extent = extent_of(loop);
    return axis != nullptr && axis->may_vectorise && !axis->is_in_order &&
           extent->bounds.low >= policy_.lanes() &&
           (!policy_.target.needs_aligned_vectors() || is_multiple_of(extent, policy_.lanes()));
  }

  void give_threads(const Values& loops, bool is_chunk) {
    const int members =
        team_.member && !is_chunk ? static_cast<int>(typical(extent_of(*team_.member))) : 1;
    const int available = team_.threads / members;
    int below = 1;
    for (const Value& loop : loops) {
      if (!takes_threads(loop)) continue;
      // A wide store has one guard for all its lanes.
      const bool fills_vectors = !store_.guard.depends_on(loop) &&
                                 typical_count(loops) >= policy_.lanes() * available &&
                                 is_multiple_of(address_in_tensor(store_) - loop, policy_.lanes());
      const int vector =
          is_chunk && loop == loops[0] && fills_vectors && takes_lanes(loop) ? policy_.lanes() : 1;
      const double wanted = std::min<double>(std::ceil(typical(extent_of(loop)) / vector),
                                             static_cast<double>(available) / below);
      const auto threads = static_cast<int>(std::bit_ceil(static_cast<unsigned>(wanted)));
      if (threads * vector > 1)
        division_.digits.push_back({loop, {.threads = threads, .vector = vector}, below});
      below *= threads;
    }
    for (const Value& loop : store_.owned) {
      if (loop->loop == kGroupLoop && takes_lanes(loop))
        division_.digits.push_back({loop, {.vector = policy_.lanes()}, below});
    }
    if (members > 1 && takes_threads(*team_.member))
      division_.digits.push_back({*team_.member, {.threads = members}, available});
  }

  void give_lanes(Values loops, bool is_chunk) {
    // A chunk is transposed on the way. Its loads are fewer than its tables, so they do that.
    const bool is_contiguous =
        is_chunk && !store_.buffer->is_local() &&
        std::abs(Linear(address_in_tensor(store_)).coefficient_of(loops[0])) == 1 &&
        loops[0]->loop == kChunkLoop;
    if (team_.member) loops.insert(is_contiguous ? loops.end() : loops.begin(), *team_.member);
    const auto loop =
        std::ranges::find_if(loops, [&](const Value& each) { return takes_lanes(each); });
    if (loop != loops.end()) division_.digits.push_back({*loop, {.vector = policy_.lanes()}, 1});
  }

  /// An array stays in registers only if every index is a constant.
  void unroll_the_rest(bool is_chunk) {
    for (const Axis& axis : kernel_.axes) {
      if (std::ranges::count(division_.digits, axis.variable, &Division::Digit::variable) == 0)
        division_.digits.push_back({axis.variable, {}, team_.threads});
    }
    const int longest = policy_.target.has_simd() ? kLongestUnrollWithSimd : kLongestUnroll;
    std::int64_t copies = 1;
    for (Division::Digit& digit : division_.digits) {
      const auto extent = int_constant(extent_of(digit.variable));
      if (!extent || *extent < 1 ||
          (policy_.target.has_simd() && digit.variable->loop == kChunkLoop))
        continue;
      const std::int64_t tiles = (*extent - 1) / digit.split.tile() + 1;
      if (is_chunk && digit.split.threads * digit.split.vector < *extent &&
          !policy_.target.has_simd() && contains(store_.loops(), digit.variable)) {
        digit.split.unroll =
            static_cast<int>(std::min(tiles, std::max<std::int64_t>(1, kLoadsInFlight / copies)));
      } else if (tiles <= longest && copies * tiles <= kMostCopies) {
        digit.split.unroll = static_cast<int>(tiles);
      }
      copies *= digit.split.unroll;
    }
  }

  const Store& store_;
  const Team& team_;
  const TeamPolicy& policy_;
  Kernel kernel_;
  Division division_;
};

}  // namespace

const Division::Digit* Division::among_threads(const Value& variable) const {
  const auto digit = std::ranges::find(digits, variable, &Digit::variable);
  return digit != digits.end() && digit->split.threads > 1 ? &*digit : nullptr;
}

Division divide_store(const Store& store, const Team& team, const SharedLoops& shared,
                      const TeamPolicy& policy) {
  return Divider(store, team, policy).run(shared);
}

std::pair<Kernel, Placement> as_placed_kernel(Nest nest, const Division& division, int threads,
                                              const Target& target) {
  Kernel kernel = describe_kernel(std::move(nest), target, false);
  Placement placement{std::vector<Split>(kernel.axes.size()), {}, threads};
  int below = 1;
  const auto idle_up_to = [&](int count) {
    if (count <= below) return;
    const Value idle = loop_variable(kGroupLoop - below, int_value(count / below), "idle");
    placement.order.push_back(kernel.axes.size());
    placement.splits.push_back({.threads = count / below});
    kernel.axes.push_back(
        {.variable = idle, .extent = typical(extent_of(idle)), .may_cooperate = true});
    below = count;
  };
  for (const Division::Digit& digit : division.digits) {
    const auto axis = std::ranges::find(kernel.axes, digit.variable, &Axis::variable);
    if (axis == kernel.axes.end()) continue;
    const auto number = static_cast<std::size_t>(axis - kernel.axes.begin());
    idle_up_to(digit.threads_below);
    placement.splits[number] = digit.split;
    placement.order.push_back(number);
    below *= digit.split.threads;
  }
  idle_up_to(threads);
  for (std::size_t axis = 0; axis < kernel.axes.size(); ++axis) {
    if (std::ranges::count(placement.order, axis) == 0) placement.order.push_back(axis);
  }
  std::ranges::reverse(placement.order);
  ensure(is_legal(kernel, placement, target), "a team divides a store as its loops allow");
  return {std::move(kernel), std::move(placement)};
}

}  // namespace og
