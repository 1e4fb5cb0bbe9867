#include "jit/weigh.h"

#include <cmath>
#include <random>

#include "jit/call/layout.h"
#include "jit/cost/machine.h"
#include "jit/support/error.h"
#include "jit/value/estimate.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Another kernel or table costs at least this much beside the least.
constexpr double kNearTheRoof = 1.6;
/// The model is less sure across programs than within one, so a change must promise this.
constexpr double kWorthChanging = 0.85;

double cycles_for_bytes(double bytes, const Machine& machine) {
  return bytes / machine.memory_bytes_per_cycle / machine.processors;
}

}  // namespace

Weighed weigh_alternatives(const std::function<Attempt(Alternatives&)>& compile,
                           double least_cycles) {
  Alternatives none;
  Weighed best{compile(none), {}};
  Alternatives::Set offered = none.offered();
  for (std::size_t each = 0; each < offered.size(); ++each) {
    const double cycles = best.attempt.cycles;
    if (getenv("K_SAY"))
      fprintf(stderr, "alt %zu offered %d: %.0f of %.0f\n", each, int(offered[each]), cycles / 1900,
              least_cycles / 1900);
    const char* force = getenv("K_ALT");
    if (!offered[each] || !std::isfinite(cycles) ||
        (!force && cycles < kNearTheRoof * least_cycles))
      continue;
    const Alternatives::Set taken = Alternatives::Set(best.taken).set(each);
    Alternatives trial(taken);
    try {
      Attempt attempt = compile(trial);
      if (getenv("K_SAY")) fprintf(stderr, "   gives %.0f\n", attempt.cycles / 1900);
      if (force ? !(atoi(force) >> each & 1) : attempt.cycles >= kWorthChanging * cycles) continue;
      best = {std::move(attempt), taken};
      offered = trial.offered();
    } catch (const ArgumentError&) {
      continue;  // It makes the op too large to compile.
    }
  }
  return best;
}

double cycles_of(const Schedule& schedule, const Target& target) {
  const Machine machine = machine_for(target);
  double cycles = 0;
  for (const BufferRef& buffer : schedule.cleared) {
    const double bytes = typical(product_of(buffer->shape)) * size_in_bytes(buffer->dtype);
    cycles += machine.cycles_per_launch + cycles_for_bytes(bytes, machine);
  }
  for (const ScheduledKernel& kernel : schedule.kernels)
    cycles += kernel.is_finishing ? 0 : kernel.choice.cost.cycles;
  return cycles;
}

double cycles_to_move(const Call& call, const Target& target) {
  double bytes = 0;
  for (const auto* layouts : {&call.inputs, &call.outputs}) {
    for (const Layout& layout : *layouts)
      bytes += static_cast<double>(element_count(layout.shape)) * size_in_bytes(layout.dtype);
  }
  return cycles_for_bytes(bytes, machine_for(target));
}

bool is_worth_weighing(double least_cycles, const Target& target) {
  return least_cycles > machine_for(target).cycles_per_launch;
}

Alternatives drawn_alternatives(std::optional<std::uint64_t> seed) {
  return Alternatives(seed ? std::mt19937_64(*seed)() : 0);
}

}  // namespace og
