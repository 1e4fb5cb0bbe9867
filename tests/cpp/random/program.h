// Random ops, as source text.
//
// Each is valid, stays in range and keeps its values moderate, for its own sizes and for any that
// are smaller but not newly 0. Only arithmetic that the language keeps exact feeds a jump, so every
// back end must take the same ones.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jit/call/attributes.h"
#include "tests/cpp/support/tensor.h"

namespace og::test {

/// The sizes and the int attributes.
using Sizes = std::map<std::string, std::int64_t>;

/// `major * minor`, `major + 1` or `major`, where each part is the name of a size or a number.
struct Extent {
  std::string major;
  std::string minor;
  bool plus_one = false;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::int64_t value(const Sizes& sizes) const;

  friend bool operator==(const Extent&, const Extent&) = default;
};

/// An input, an output or an accumulator.
struct Array {
  std::string name;
  Type type = Type::kReal;
  std::vector<Extent> shape;
  bool mapped = false;
  bool is_input = false;
  /// The op trusts its values to lie below this, and uses them only as indices with no guard.
  std::optional<Extent> indexes;
  /// It cuts an axis of this length into segments, whether or not it is declared to.
  std::optional<Extent> cuts;
  bool is_declared = false;  // As `offsets` or as an `index`.
  std::string extreme;       // ` max= ` or ` min= `, if it is written so.
  bool updates = false;      // An output that starts with an input's values.
  double replacing = 0;      // Then, the share of its scattered writes that are `=`.
  std::int64_t terms = 0;    // Roughly, how many are added to one element.

  /// `x[..., N, 3]: int`.
  [[nodiscard]] std::string declaration() const;
};

struct Program {
  std::string source;
  /// The first has all of `leading` if any has some of it.
  std::vector<Array> inputs;
  Sizes sizes;
  Shape leading;
  /// Its data are to be quarters, so that many tie or lie on a jump. In return `max` and its kin
  /// choose only among values that such data give without rounding.
  bool coarse = false;
  /// The motif that it starts with, if any.
  std::string motif;
  bool has_scans = false;
  bool is_ragged = false;  // It may have segments, windows, `max=` and `min=`.
  /// It may update inputs, run in their memory, and use array literals, tuples, constants, fixed
  /// formats and random numbers.
  bool works_in_place = false;
  /// Only the interpreter can run such an op: compiled code may give a zero sum either sign.
  bool reads_sign_of_zero = false;
  Attributes other_attributes;  // Those that are not ints.

  [[nodiscard]] Attributes attributes() const;
};

/// Of every 500 seeds, the third hundred give ops with scans, the fourth ragged ones, and the last
/// ones that work in place.
constexpr std::uint64_t kFirstSeedWithScans = 200;
constexpr std::uint64_t kFirstSeedWithSignedZeros = 285;
constexpr std::uint64_t kFirstRaggedSeed = 300;
constexpr std::uint64_t kFirstSeedInPlace = 400;
constexpr std::uint64_t kSeedsPerRound = 500;

Program random_program(std::uint64_t seed);

}  // namespace og::test
