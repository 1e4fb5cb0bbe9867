#include "jit/weigh.h"

#include <bit>
#include <cmath>
#include <random>

#include "jit/cost/machine.h"
#include "jit/program/bytes.h"
#include "jit/support/error.h"
#include "jit/team/price_team.h"

namespace og {
namespace {

/// Nothing is tried within this factor of the least.
constexpr double kNearTheRoof = 1.5;
/// The model is less sure across programs than within one, so a change must promise this.
constexpr double kWorthChanging = 0.85;
constexpr double kWorthUnrolling = 1.06;
constexpr double kWorthTheMemory = 1.3;

/// Two may even seem dearer. Unrolling adds no work, and shows the model costs that were hidden
/// from it. An array that is not stored may be most of a call's memory.
double most_for(Alternative alternative, double cycles) {
  if (alternative == Alternative::kRecomputeArrays) return cycles * kWorthTheMemory;
  return cycles * (alternative == Alternative::kUnrollTables ? kWorthUnrolling : kWorthChanging);
}

Alternatives::Set open_on(const Target& target) {
  return Alternatives::Set().set().set(static_cast<std::size_t>(Alternative::kTileContractions),
                                       target.has_tensor_cores());
}

double cycles_for_bytes(double bytes, const Machine& machine) {
  return bytes / machine.memory_bytes_per_cycle / machine.processors;
}

}  // namespace

Weighed weigh_alternatives(const std::function<Attempt(Alternatives&)>& compile,
                           const Prospects& prospects) {
  Alternatives none;
  Weighed best{compile(none), {}};
  Alternatives::Set offered = none.offered();
  Alternatives::Set tried = ~prospects.open;
  while ((offered & ~tried).any() && std::isfinite(best.attempt.cycles) &&
         best.attempt.cycles > prospects.good_enough) {
    const auto next = static_cast<std::size_t>(std::countr_zero((offered & ~tried).to_ulong()));
    tried.set(next);
    const Alternatives::Set taken = Alternatives::Set(best.taken).set(next);
    Alternatives trial(taken);
    try {
      Attempt attempt = compile(trial);
      if (attempt.cycles >= most_for(static_cast<Alternative>(next), best.attempt.cycles)) continue;
      best = {std::move(attempt), taken};
      offered = trial.offered();
    } catch (const ArgumentError&) {
      continue;  // It makes the op too large to compile.
    }
  }
  return best;
}

double cycles_of(const Schedule& schedule, const TeamPolicy& teams) {
  const Machine machine = machine_for(teams.target);
  double cycles = 0;
  for (const BufferRef& buffer : schedule.cleared)
    cycles += machine.cycles_per_launch + cycles_for_bytes(bytes_in(*buffer), machine);
  for (const ScheduledKernel& kernel : schedule.kernels) {
    if (const auto& recurrence = kernel.kernel.nest.recurrence) {
      cycles += cycles_of_team(*recurrence, teams, kernel.setting.aligned);
    } else if (!kernel.is_finishing) {
      cycles += kernel.choice.cost.cycles;
    }
  }
  return cycles;
}

Prospects prospects_of(const Sizes& sizes, const Target& target) {
  double bytes = 0;
  for (const auto* buffers : {&sizes.inputs, &sizes.outputs}) {
    for (const BufferRef& buffer : *buffers) bytes += bytes_in(*buffer);
  }
  constexpr double kShareOfALaunch = 0.25;
  constexpr double kFewLaunches = 10;
  const Machine machine = machine_for(target);
  const double least = cycles_for_bytes(bytes, machine);
  // Most alternatives add kernels to save traffic, of which a small call has too little.
  const Alternatives::Set for_small_calls =
      Alternatives::Set()
          .set(static_cast<std::size_t>(Alternative::kTileContractions))
          .set(static_cast<std::size_t>(Alternative::kRecomputeArrays));
  if (least > kShareOfALaunch * machine.cycles_per_launch)
    return {kNearTheRoof * least, open_on(target)};
  return {kFewLaunches * machine.cycles_per_launch, for_small_calls & open_on(target)};
}

Alternatives drawn_alternatives(std::optional<std::uint64_t> seed, const Target& target) {
  if (!seed) return Alternatives();
  // Three in four, since some are offered only once another has been taken.
  std::mt19937_64 random(*seed);
  const std::uint64_t half = random();
  return Alternatives(Alternatives::Set(half | random()) & open_on(target));
}

}  // namespace og
