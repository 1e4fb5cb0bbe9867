// What a kernel does, summed up by which axes each part depends on. That is all that decides how
// often a placement repeats the part, so one profile prices thousands of placements quickly.
#pragma once

#include <bitset>
#include <vector>

#include "jit/kernel/kernel.h"

namespace og {

/// Axes past these are left out of the profile, and stay plain loops.
constexpr std::size_t kProfiledAxes = 64;
using AxisSet = std::bitset<kProfiledAxes>;

/// A place in the loops of a thread: inside a loop over `axis`, at the place `outer`. Loops over
/// one axis that have to run one after the other have different sweeps. Place 0 is outside all.
struct Place {
  std::size_t outer;
  std::size_t axis;
  int sweep;

  friend bool operator==(const Place&, const Place&) = default;
};

/// Something that is evaluated at some places, once for each value of some axes.
struct Usage {
  AxisSet axes;
  std::vector<std::size_t> places;

  friend bool operator==(const Usage&, const Usage&) = default;
};

struct Arithmetic {
  Usage usage;
  double instructions;
  /// Index arithmetic, whose unrolled copies differ by constants that cost nothing.
  double affine_instructions;
};

/// Accesses to one tensor that move alike with every axis, such as the taps of a stencil.
struct Stream {
  enum class Direction : std::uint8_t { kLoad, kStore, kAdd };

  BufferRef buffer;
  Direction direction;
  Usage usage;
  std::vector<double> strides;  // For each axis, in elements: a guess where data decides.
  AxisSet consecutive;          // Axes along which the address counts up by exactly one.
  AxisSet guessed;              // Axes whose stride is a guess.
  AxisSet strays;               // Axes whose stride holds only on average, as along a grid.
  AxisSet masked;               // Axes along which a guard, or a mask from data, may change.
  AxisSet jumps;                // Axes along which data alone says where the address goes.
  std::vector<double> halo;     // For each axis, how much further than one the accesses reach.
  double accesses = 0;
  double regions = 1;   // Groups of accesses that no axis brings near each other.
  double elements = 0;  // How many distinct ones the whole kernel touches.
  double visits = 0;    // How many times it comes to one, if it jumps.
};

struct Folding {
  Usage usage;
  std::vector<std::size_t> over;  // Outermost first.
  int words;                      // Of 32 bits, in each total.
  bool adds_products;             // Each step is then one fused instruction.
  bool leaves_partials;           // If one of its axes is spread.
};

struct Profile {
  std::vector<Place> places;
  std::vector<Arithmetic> arithmetic;
  std::vector<Stream> streams;
  std::vector<Folding> foldings;
  double bytes_moved = 0;  // If each stream's elements are moved once.
};

/// `order` is that of the placements to be priced.
Profile profile_of(const Kernel& kernel, const std::vector<std::size_t>& order, DType arithmetic);

/// The axes from the one that moves furthest in memory to the one that moves least.
std::vector<std::size_t> memory_order(const Profile& profile, std::size_t axes);

}  // namespace og
