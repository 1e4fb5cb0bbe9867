// A summary of a kernel that holds for every placement: its arithmetic, its memory accesses and its
// folds, each with the set of axes that it depends on. That set alone decides how often a placement
// repeats the work, so thousands of placements can be priced without looking at a Value again.
//
// The profile of `y[r, d] = x[r, d] * exp(s[r])` has
//
//   arithmetic   exp on {r}; a product on {r, d}
//   streams      loads of s on {r}; loads of x and stores to y on {r, d}, with strides D and 1
#pragma once

#include <bitset>
#include <vector>

#include "jit/kernel/kernel.h"

namespace og {

/// Axes past these are left out of the profile, and stay plain loops.
constexpr std::size_t kProfiledAxes = 64;
using AxisSet = std::bitset<kProfiledAxes>;

/// A node in the tree of a thread's loops: the body of a loop over `axis`, inside the place
/// `outer`. Place 0 is the root. Loops over one axis that must run in turn, as softmax's maximum
/// and its sum do, differ in `sweep`.
struct Place {
  std::size_t outer;
  std::size_t axis;
  int sweep;

  friend bool operator==(const Place&, const Place&) = default;
};

/// Where something is evaluated, and the axes that it depends on.
struct Usage {
  AxisSet axes;
  std::vector<std::size_t> places;

  friend bool operator==(const Usage&, const Usage&) = default;
};

struct Arithmetic {
  Usage usage;
  double instructions;
  /// Address arithmetic, whose unrolled copies differ by constants that cost nothing.
  double affine_instructions;
  /// What the loop variables alone decide. Where those are unrolled whole, it is all constants.
  double foldable_instructions;
};

/// Accesses to one tensor that have the same strides, such as the taps of a stencil.
struct Stream {
  enum class Direction : std::uint8_t { kLoad, kStore, kAdd };

  BufferRef buffer;
  Direction direction;
  Usage usage;
  std::vector<double> strides;  // For each axis, in elements.
  AxisSet consecutive;          // The stride is exactly 1.
  AxisSet guessed;              // The address is not affine in these, so the stride is a guess.
  /// The stride holds on average: the axes of a sampling grid, whose neighbouring points read
  /// pixels that are near each other.
  AxisSet grid_axes;
  /// The address may land anywhere: `k` in `table[at[k], f]`.
  AxisSet random_axes;
  AxisSet bent;    // The stride holds but at the edges, where an index is clamped or wraps round.
  AxisSet masked;  // A guard, or a mask from data, may change along these.
  /// For each axis, the steps from the first access to the last: 2 for `x[i - 1]` and `x[i + 1]`.
  std::vector<double> halo;
  /// For each axis, how many accesses are the very ones that others make one step along it.
  std::vector<double> overlaps;
  double accesses = 0;  // In one iteration.
  double regions = 1;   // Groups of accesses that no axis brings near each other.
  double elements = 0;  // How many distinct ones the whole kernel touches.
  double tensor_bytes = 0;
  double visits = 0;  // How many addresses it computes: more than that, if some repeat.
};

/// A fold. Its usage is that of the result.
struct Folding {
  Usage usage;
  std::vector<std::size_t> over;  // The axes that it reduces, outermost first.
  int words;                      // Of 32 bits, in each total.
  bool is_fma;                    // It adds products, so each step is one FMA.
  bool leaves_partials;           // It is stored, so blocks may each reduce a part of it.
};

struct Profile {
  std::vector<Place> places;
  std::vector<Arithmetic> arithmetic;
  std::vector<Stream> streams;
  std::vector<Folding> foldings;
  /// For each axis, those along which data changes its extent: `s` for a loop over a segment.
  std::vector<AxisSet> bounded_along;
  double bytes_moved = 0;  // If each stream's elements are moved once.
};

/// `order` is that of the placements to be priced.
Profile profile_of(const Kernel& kernel, const std::vector<std::size_t>& order, DType arithmetic);

/// The axes from the largest stride to the smallest, on average over the streams by their sizes.
std::vector<std::size_t> memory_order(const Profile& profile, std::size_t axes);

}  // namespace og
