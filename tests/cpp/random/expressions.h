// Random expressions, shapes and loop ranges over the names in scope.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/cpp/random/program.h"
#include "tests/cpp/support/dice.h"

namespace og::test {

/// The most times that a statement runs in loops that were drawn at random.
constexpr std::int64_t kMostTrips = 32000;

struct Scope {
  /// An int from 0 up to but without `extent`.
  struct Counter {
    std::string name;
    Extent extent;
  };

  std::vector<std::string> size_names;
  std::vector<Counter> counters;
  std::vector<std::string> ints;  // Of any value.
  std::vector<std::string> bools;
  std::vector<std::string> reals;
  std::vector<std::string> exact_reals;  // These may feed a jump.
  std::vector<const Array*> readable;
  std::vector<const Array*> trusted;  // Inputs of indices.
  const Array* cuts = nullptr;        // The input that cuts an axis into segments.
  std::int64_t trips = 1;
};

/// An element, or one of its indices.
struct Element {
  std::string text;  // `x[i, j + 1]`.
  /// It exists if these comparisons hold.
  std::vector<std::string> conditions;
  std::int64_t spread = 1;  // Over how many elements the loops in scope are sure to move it.

  [[nodiscard]] bool exists() const { return conditions.empty(); }
};

class Expressions {
 public:
  Expressions(Dice& dice, const Program& program) : dice_(dice), program_(program) {}

  [[nodiscard]] const Program& program() const { return program_; }

  std::string fresh(std::string_view stem);
  Type any_type();

  /// Fills in the holes of a pattern, from left to right:
  ///
  ///   $r  a real            $e  a real that may feed a jump    $c  a real constant
  ///   $i  an int            $t  a real that `max` may choose   $f  a smooth function's name
  ///   $b  a bool            $x  a read of a real input         $=  the hole before it again
  ///   `a|b`  one of these   $u  an element of a real input, which may not exist
  std::string expand(std::string_view pattern, const Scope& scope, int depth);

  std::string value(Type type, const Scope& scope, int depth);
  /// Mostly also uses what was defined last, which a compiler would otherwise just remove.
  std::string value_to_write(Type type, const Scope& scope, int depth);

  Element element(const Array& array, const Scope& scope, int depth);
  /// A test of whether the element exists.
  std::string guard(const Element& element);

  /// As large as the loops in scope can afford to sweep.
  std::vector<Extent> shape(int rank, Scope scope);
  [[nodiscard]] bool affords(const Extent& extent, const Scope& scope) const;

  [[nodiscard]] std::int64_t value_of(const Extent& extent) const {
    return extent.value(program_.sizes);
  }

  void enter(const Scope::Counter& counter, Scope& scope) const;
  /// `i < N`. Each of these brings its variable into `scope`.
  std::string range_over(const Extent& extent, Scope& scope);
  /// Over the segment of the innermost counter of segments. Nothing if there is no such counter.
  std::optional<std::string> segment(Scope& scope);
  /// Any range of at most `limit` values, mostly along an axis of some readable array.
  std::string range(Scope& scope, std::int64_t limit = kMostTrips);

 private:
  std::string hole(char letter, const Scope& scope, int depth);
  std::string real(const Scope& scope, int depth);
  std::string exact(const Scope& scope, int depth);
  std::string choosable(const Scope& scope, int depth);
  std::string integer(const Scope& scope, int depth);
  std::string boolean(const Scope& scope, int depth);

  /// `function(term for range [if filter])`.
  std::string reduction(std::string_view function, std::string_view term, const Scope& scope,
                        int depth, std::int64_t limit = kMostTrips);
  std::string real_reduction(const Scope& scope, int depth);
  std::string int_reduction(const Scope& scope, int depth);
  /// A real from a fn that holds a scan, or from a product whose derivative does.
  std::string with_a_scan(const Scope& scope, int depth);

  std::string on_a_slice(const Scope& scope, int depth);
  /// Keeps the axes in `open`. Nothing if the other indices came out in need of a guard.
  std::optional<std::string> slice(const Array& array, const std::vector<std::size_t>& open,
                                   const Scope& scope);

  const Array* choose_array(Type type, const Scope& scope, bool only_inputs);
  std::string read(Type type, const Scope& scope, int depth, bool only_inputs = false);
  std::string read(const Array& array, const Scope& scope, int depth);

  Element index(const Extent& extent, const Scope& scope, int depth);
  std::string window(Scope& scope);
  std::string shifted(const std::string& index, const Scope& scope, int depth);
  std::vector<Element> indices_in_range(const Extent& extent, const Scope& scope);
  std::optional<std::string> trusted_index(const Extent& extent, const Scope& scope);

  Dice& dice_;
  const Program& program_;
  int names_ = 0;
};

}  // namespace og::test
