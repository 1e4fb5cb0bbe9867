// How many cache lines or sectors a strided pattern of addresses touches: the measure of
// coalescing.
//
// For a warp of 32 threads that each load one f32, in sectors of 32 bytes:
//
//   access             the box               footprint(4, 32)
//   x[thread]          add_side(4, 32)       1 run, 4 sectors
//   x[1024 * thread]   add_side(4096, 32)    32 runs, 32 sectors
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace og {

/// The addresses `i * step_0 + j * step_1 + ...`, where each side has a stride, `step`, and a
/// count.
class Box {
 public:
  /// A step that is a guess says how far apart the addresses are, but not where they land.
  void add_side(double step, double count, bool is_guess = false) {
    if (step == 0 || count <= 1 || used_ == sides_.size()) return;
    std::size_t at = used_++;
    for (; at > 0 && sides_[at - 1].step > step; --at) sides_[at] = sides_[at - 1];
    sides_[at] = {step, count, is_guess};
  }

  struct Footprint {
    double runs;      // Contiguous stretches of memory.
    double granules;  // Lines or sectors, in all the runs.
  };
  /// `element` bytes are accessed at each address, and memory moves in units of `granule` bytes.
  /// With `is_skewed`, the box as a whole may start anywhere in one.
  [[nodiscard]] Footprint footprint(double element, double granule, bool is_skewed = false) const {
    double run = element;
    double runs = 1;
    for_each_side([&](double step, double count) {
      if (step <= std::max(run, granule)) {
        run += step * (count - 1);
      } else {
        runs *= count;
      }
    });
    // Runs that do not tile the granules start anywhere in one, and often reach into another.
    const double granules = run / granule;
    const bool tiles =
        runs == 1 ||
        (!is_skewed && (granules == std::floor(granules) || std::fmod(granule, run) == 0));
    return {runs, runs * (tiles ? std::ceil(granules) : (run - element) / granule + 1)};
  }

  /// How many addresses differ.
  [[nodiscard]] double distinct() const {
    double addresses = 1;
    for_each_side([&](double /*step*/, double count) { addresses *= count; });
    return addresses;
  }

 private:
  struct Side {
    double step;
    double count;
    bool is_guess;
  };

  /// Shortest step first. A side whose steps land on those of the one before only lengthens it.
  template <class Body>
  void for_each_side(Body body) const {
    for (std::size_t i = 0; i < used_;) {
      auto [step, count, is_guess] = sides_[i];
      for (++i; i < used_ && !is_guess && !sides_[i].is_guess; ++i) {
        const double ratio = sides_[i].step / step;
        if (ratio > count || ratio != std::floor(ratio)) break;
        count += ratio * (sides_[i].count - 1);
      }
      body(step, count);
    }
  }

  std::array<Side, 16> sides_;
  std::size_t used_ = 0;
};

}  // namespace og
