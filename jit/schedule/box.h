// How many lines or sectors of memory a regular pattern of addresses touches.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace og {

/// Addresses that form a box: each side is a step and a count.
class Box {
 public:
  void add_side(double step, double count) {
    if (step == 0 || count <= 1 || used_ == sides_.size()) return;
    std::size_t at = used_++;
    for (; at > 0 && sides_[at - 1].first > step; --at) sides_[at] = sides_[at - 1];
    sides_[at] = {step, count};
  }

  struct Footprint {
    double runs;
    double granules;
  };
  [[nodiscard]] Footprint footprint(double element, double granule) const {
    double run = element;
    double runs = 1;
    for (std::size_t i = 0; i < used_; ++i) {
      const auto [step, count] = sides_[i];
      if (step <= std::max(run, granule)) {
        run += step * (count - 1);
      } else {
        runs *= count;
      }
    }
    // Runs that do not tile the granules start anywhere in one, and often reach into another.
    const double granules = run / granule;
    const bool tiles =
        runs == 1 || granules == std::floor(granules) || std::fmod(granule, run) == 0;
    return {runs, runs * (tiles ? std::ceil(granules) : (run - element) / granule + 1)};
  }

  /// How many addresses differ, where the steps of some sides land on those of others.
  [[nodiscard]] double distinct() const {
    double done = 1;
    double unit = 0;
    double along = 1;
    for (std::size_t i = 0; i < used_; ++i) {
      const auto [step, count] = sides_[i];
      if (step <= unit * along && std::fmod(step, unit) == 0) {
        along += step / unit * (count - 1);
      } else {
        done *= std::exchange(along, count);
        unit = step;
      }
    }
    return done * along;
  }

 private:
  std::array<std::pair<double, double>, 16> sides_;
  std::size_t used_ = 0;
};

}  // namespace og
