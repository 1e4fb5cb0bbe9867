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
  std::int64_t terms = 0;  // Roughly, how many are added to one element.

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
  Attributes other_attributes;  // Those that are not ints.

  [[nodiscard]] Attributes attributes() const;
};

Program random_program(std::uint64_t seed);

}  // namespace og::test
