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

/// Unrolling adds no work, and shows the model costs that were hidden from it. So it may even seem
/// a little dearer.
double most_for(std::size_t alternative, double cycles) {
  const bool unrolls = alternative == static_cast<std::size_t>(Alternative::kUnrollTables);
  return cycles * (unrolls ? kWorthUnrolling : kWorthChanging);
}

double cycles_for_bytes(double bytes, const Machine& machine) {
  return bytes / machine.memory_bytes_per_cycle / machine.processors;
}

}  // namespace

Weighed weigh_alternatives(const std::function<Attempt(Alternatives&)>& compile,
                           double least_cycles) {
  Alternatives none;
  Weighed best{compile(none), {}};
  Alternatives::Set offered = none.offered();
  Alternatives::Set tried;
  while ((offered & ~tried).any() && std::isfinite(best.attempt.cycles) &&
         best.attempt.cycles > kNearTheRoof * least_cycles) {
    const auto next = static_cast<std::size_t>(std::countr_zero((offered & ~tried).to_ulong()));
    tried.set(next);
    const Alternatives::Set taken = Alternatives::Set(best.taken).set(next);
    Alternatives trial(taken);
    try {
      Attempt attempt = compile(trial);
      if (attempt.cycles >= most_for(next, best.attempt.cycles)) continue;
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

double cycles_to_move(const Sizes& sizes, const Target& target) {
  double bytes = 0;
  for (const auto* buffers : {&sizes.inputs, &sizes.outputs}) {
    for (const BufferRef& buffer : *buffers) bytes += bytes_in(*buffer);
  }
  return cycles_for_bytes(bytes, machine_for(target));
}

bool is_worth_weighing(double least_cycles, const Target& target) {
  constexpr double kShareOfALaunch = 0.25;
  return least_cycles > kShareOfALaunch * machine_for(target).cycles_per_launch;
}

Alternatives drawn_alternatives(std::optional<std::uint64_t> seed) {
  if (!seed) return Alternatives();
  // Three in four, since some are offered only once another has been taken.
  std::mt19937_64 random(*seed);
  const std::uint64_t half = random();
  return Alternatives(half | random());
}

}  // namespace og
