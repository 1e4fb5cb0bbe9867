// Random expressions and loop ranges over the names in scope.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/cpp/random/program.h"
#include "tests/cpp/support/dice.h"

namespace og::test {

/// The most times that any statement of a random op runs.
constexpr std::int64_t kMostTrips = 32000;

/// The functions that the expressions call.
extern const std::string_view kHelperFunctions;

struct Scope {
  /// An int from 0 up to but without `extent`.
  struct Counter {
    std::string name;
    Extent extent;
  };

  std::vector<Counter> counters;
  std::vector<std::string> ints;  // Of any value.
  std::vector<std::string> bools;
  std::vector<std::string> reals;
  std::vector<std::string> exact_reals;  // These may feed a jump.
  std::vector<Array*> readable;
  std::int64_t trips = 1;
};

struct Element {
  std::string text;         // `x[i, j + 1]`.
  bool exists = true;       // Whatever the data.
  std::int64_t spread = 1;  // Over how many elements the loops in scope are sure to move it.
};

class Expressions {
 public:
  Expressions(Dice& dice, const Sizes& sizes) : dice_(dice), sizes_(sizes) {}

  std::string fresh(char letter);

  std::string value(Type type, const Scope& scope, int depth);
  /// Mostly also uses what was defined last, which a compiler would otherwise just remove.
  std::string value_to_write(Type type, const Scope& scope, int depth);
  std::string exact(const Scope& scope, int depth);
  Element element(const Array& array, const Scope& scope, int depth);

  /// `i < N`. Each of these brings its variable into `scope`.
  std::string range_over(const Extent& extent, Scope& scope);
  /// Any range of at most `limit` values, mostly along an axis of some readable array.
  std::string range(Scope& scope, std::int64_t limit = kMostTrips);

  [[nodiscard]] bool affords(const Extent& extent, const Scope& scope) const;

 private:
  /// Fills in a pattern from left to right: $r is a real, $e an exact real, $i an int, $b a bool,
  /// $x a read of a real input and $c a real constant.
  std::string expand(std::string_view pattern, const Scope& scope, int depth);

  std::string real(const Scope& scope, int depth);
  std::string integer(const Scope& scope, int depth);
  std::string boolean(const Scope& scope, int depth);
  /// `function(term for range [if filter])`.
  std::string reduction(std::string_view function, std::string_view term, const Scope& scope,
                        int depth, std::int64_t limit = kMostTrips);
  std::string real_reduction(const Scope& scope, int depth);
  std::string on_a_slice(const Scope& scope, int depth);

  const Array* choose_array(Type type, const Scope& scope, bool only_inputs);
  std::string read(Type type, const Scope& scope, int depth, bool only_inputs = false);
  std::string read(const Array& array, const Scope& scope, int depth);
  Element index(const Extent& extent, const Scope& scope, int depth);
  std::vector<Element> indices_in_range(const Extent& extent, const Scope& scope);

  Dice& dice_;
  const Sizes& sizes_;
  int names_ = 0;
};

}  // namespace og::test
