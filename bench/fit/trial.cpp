#include "bench/fit/trial.h"

#include <algorithm>

#include "jit/emit/emit.h"

namespace og::fit {

Trial trial_of(const ScheduledCall& call, const std::string& kernel, const Placement& placement) {
  const std::size_t first = call.positions().at(kernel);
  std::vector<Pick> picks(first);
  picks.emplace_back(placement);
  auto [schedule, whole] = call.with_picks(std::move(picks));

  auto& kernels = schedule.kernels;
  kernels.erase(kernels.begin(), kernels.begin() + first);
  kernels.erase(
      std::ranges::find(kernels.begin() + 1, kernels.end(), false, &ScheduledKernel::is_finishing),
      kernels.end());
  Variant alone = emit(call.op(), schedule, whole.guards, call.target(), call.call().arithmetic);

  Steps steps = steps_for(whole, call.call());
  const auto step_of = [&](std::size_t timed_kernel) {
    return std::ranges::find_if(steps.list, [&](const auto& step) {
      const auto* launch = std::get_if<LaunchStep>(&step);
      return launch != nullptr && launch->kernel == whole.launches[first + timed_kernel].kernel;
    });
  };
  const auto begin = step_of(0);
  Steps timed{{begin, step_of(kernels.size() - 1) + 1}, steps.workspace_bytes};
  // Kernels are named by their positions.
  auto renamed = alone.launches.begin();
  for (auto& step : timed.list) {
    if (auto* launch = std::get_if<LaunchStep>(&step)) launch->kernel = (renamed++)->kernel;
  }
  steps.list.erase(begin, steps.list.end());
  return {std::move(alone), std::move(timed), std::move(steps)};
}

}  // namespace og::fit
