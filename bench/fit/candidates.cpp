#include "bench/fit/candidates.h"

#include <algorithm>
#include <array>

#include "bench/fit/numbers.h"

namespace og::fit {
namespace {

/// Past these, against the scheduler's choice, one takes too long to run or to compile.
constexpr double kMostDearer = 5;
constexpr double kMostLonger = 3;
/// In instructions: code that compiles quickly, however short the choice's is.
constexpr double kShortCode = 1000;

class Explorer {
 public:
  explicit Explorer(const ScheduledKernel& scheduled)
      : kernel_(scheduled.kernel),
        setting_(scheduled.setting),
        chosen_(scheduled.choice),
        longest_code_(std::max(kShortCode, kMostLonger * code_of(chosen_.placement))) {}

  std::vector<Placement> run(std::size_t count) && {
    std::array kinds{sorted(runners_up(kernel_, setting_)), under_other_numbers(),
                     sorted(local_minima(kernel_, setting_)), walks(1, count), walks(4, count)};
    std::vector<Placement> found{chosen_.placement};
    const auto is_new = [&](const Placement& placement) {
      return std::ranges::count(found, placement) == 0 && is_affordable(placement);
    };
    for (std::size_t before = 0; before < found.size();) {
      before = found.size();
      for (std::vector<Placement>& kind : kinds) {
        kind.erase(kind.begin(), std::ranges::find_if(kind, is_new));
        if (!kind.empty() && found.size() < count) found.push_back(kind.front());
      }
    }
    return found;
  }

 private:
  static std::vector<Placement> sorted(std::vector<Choice> choices) {
    std::ranges::stable_sort(choices, {}, [](const Choice& choice) { return choice.cost.cycles; });
    std::vector<Placement> placements;
    for (Choice& choice : choices) placements.push_back(std::move(choice.placement));
    return placements;
  }

  [[nodiscard]] double code_of(const Placement& placement) const {
    return demand_of(workload_of(kernel_, setting_, placement.order), placement).code;
  }

  [[nodiscard]] bool is_affordable(const Placement& placement) const {
    return priced(kernel_, setting_, placement).cost.cycles <= kMostDearer * chosen_.cost.cycles &&
           code_of(placement) <= longest_code_;
  }

  /// What the search chooses when each number is off by a random factor of about two.
  std::vector<Placement> under_other_numbers() {
    constexpr int kSearches = 12;
    std::lognormal_distribution<double> factor(0, 0.7);
    std::vector<Placement> placements;
    for (int search = 0; search < kSearches; ++search) {
      Setting other = setting_;
      for (const Number& number : fitted_numbers(setting_.target))
        other.machine.*number.member *= factor(random_);
      placements.push_back(cheapest_placement(kernel_, other).placement);
    }
    return placements;
  }

  /// Where random moves of the search lead from its choice.
  std::vector<Placement> walks(int moves, std::size_t count) {
    std::vector<Placement> ends(count, chosen_.placement);
    for (Placement& end : ends) {
      for (int move = 0; move < moves; ++move) {
        Placement next = moved(end);
        if (is_affordable(next)) end = std::move(next);
      }
    }
    return ends;
  }

  Placement moved(Placement placement) {
    const auto draw = [&](const auto& options) { return options[random_() % options.size()]; };
    const std::size_t axes = std::min(kernel_.axes.size(), kProfiledAxes);
    if (const std::size_t axis = random_() % (axes + 1); axis == axes) {
      placement.smallest_block = draw(block_sizes(setting_.target));
    } else if (const auto splits = neighbours(kernel_.axes[axis], placement.splits[axis], setting_);
               !splits.empty()) {
      placement.splits[axis] = draw(splits);
    }
    return placement;
  }

  const Kernel& kernel_;
  const Setting& setting_;
  const Choice& chosen_;
  double longest_code_;
  // Seeded by the kernel, so that different kernels try different numbers.
  std::mt19937_64 random_{static_cast<std::uint64_t>(chosen_.cost.instructions)};
};

}  // namespace

std::vector<Placement> candidates_for(const ScheduledKernel& scheduled, std::size_t count) {
  return Explorer(scheduled).run(count);
}

}  // namespace og::fit
