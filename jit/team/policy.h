// What the passes of this folder know of the machine and of the call.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "jit/kernel/target.h"
#include "jit/ordered/place_states.h"
#include "jit/ordered/repeat_kernels.h"
#include "jit/ordered/split_time.h"
#include "jit/program/recurrence.h"

namespace og {

struct TeamPolicy {
  Target target;
  DType arithmetic;
  bool deterministic;
  /// How many teams keep the device busy. Instances share a team only once there are more.
  double busy_teams;
  /// A shorter loop is not shared among threads or lanes, and a shorter sweep has no chunks.
  double shortest_shared = 8;
  std::int64_t longest_chunk = 1024;
  /// With SIMD, fewer instances run one by one, which compiles far sooner.
  double fewest_for_lanes = 16;

  /// The lanes of a vector.
  [[nodiscard]] int lanes() const { return target.vector_bytes / size_in_bytes(arithmetic); }
  /// Whether several threads may add to one element.
  [[nodiscard]] bool uses_atomics() const { return target.has_atomics() && !deterministic; }
};

struct OrderedPolicies {
  StatePolicy states;
  TimeSplitPolicy time;
  RepeatPolicy grids;
  TeamPolicy teams;
  double enough_lattices;  // See ordered/skew.h.
};

/// With a seed, thresholds are drawn at random and low, so that small tests meet every strategy.
OrderedPolicies policies_for(const Target& target, DType arithmetic, bool deterministic,
                             std::optional<std::uint64_t> seed);

/// For the tables of one team. A warp's share lets a multiprocessor hold about 16 of them.
constexpr double kTableBytesPerWarp = 13 << 10;

// The numbers of loops that no rewrite may renumber, clear of those in jit/lower/digits.h.
/// Over the members of a team.
constexpr std::int64_t kMemberLoop = -(1 << 20);
/// Over the steps of a chunk, in a store that moves them all at once.
constexpr std::int64_t kChunkLoop = kMemberLoop - 1;
/// The same for a group of steps, which one thread moves.
constexpr std::int64_t kGroupLoop = kMemberLoop - 2;

/// The largest that exceeds neither, and at least 1.
inline int power_of_two_below(double number, double most) {
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::max(1.0, std::min(number, most)))));
}

/// Whether unrolling or vectorising it would take the external compiler many seconds, as for the
/// second derivative of a scan whose length comes from data.
inline bool is_long(const Body& body) {
  constexpr std::size_t kMostStores = 96;
  return stores_in(body).size() > kMostStores;
}

inline bool moves_a_chunk(const Store& store) {
  return std::ranges::any_of(store.loops(),
                             [](const Value& loop) { return loop->loop == kChunkLoop; });
}

}  // namespace og
