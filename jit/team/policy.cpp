#include "jit/team/policy.h"

#include <cstdint>
#include <optional>
#include <random>

#include "jit/kernel/placement.h"

namespace og {
namespace {

/// Two warps for each scheduler of a multiprocessor hide the latency of arithmetic.
constexpr double kWarpsPerProcessor = 7.5;
constexpr double kBusyChainsOnTheCpu = 64;

}  // namespace

OrderedPolicies policies_for(const Target& target, DType arithmetic, bool deterministic,
                             std::optional<std::uint64_t> seed) {
  const bool has_blocks = target.has_cooperating_threads();
  const double teams = has_blocks ? kWarpsPerProcessor * target.processors : 1;
  const double threads = teams * kWarp;
  OrderedPolicies policies{
      .states = {.busy_chains = has_blocks ? threads / 2 : kBusyChainsOnTheCpu},
      .time = has_blocks ? TimeSplitPolicy{threads / 16, threads / 2}
                         : TimeSplitPolicy{4, kBusyChainsOnTheCpu * 4, 4096},
      .grids = {.few_instances = has_blocks ? target.processors / 2.0 : 4,
                .scatters = !has_blocks || !deterministic},
      .teams = {target, arithmetic, deterministic, teams},
      .enough_lattices = has_blocks ? threads / 2 : 0};
  if (!seed) return policies;
  std::mt19937_64 random(*seed);
  if (random() % 2 == 0) policies.states = {0, 0, static_cast<std::int64_t>(2 + random() % 3)};
  if (random() % 2 == 0) policies.teams.busy_teams = random() % 2 == 0 ? 1 : 1.0 / kWarp;
  if (random() % 2 == 0) policies.teams.shortest_shared = 2;
  if (random() % 2 == 0) policies.teams.fewest_for_lanes = 0;
  if (random() % 2 == 0) policies.teams.longest_chunk = 4;
  if (random() % 2 == 0) policies.time = {threads, 4 * threads, 2};
  if (random() % 3 == 0) {
    policies.grids.few_instances = threads;
    policies.grids.large_state = 2;
  }
  policies.enough_lattices = random() % 2 == 0 ? 0 : threads;
  return policies;
}

}  // namespace og
