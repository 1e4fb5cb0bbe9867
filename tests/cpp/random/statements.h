// Random statements: the body of an op, line by line.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "tests/cpp/random/expressions.h"

namespace og::test {

class Statements {
 public:
  Statements(Dice& dice, Expressions& expressions) : dice_(dice), expressions_(expressions) {}

  /// Writes one or two outputs, and makes them readable in `scope`.
  void write(const std::vector<Array*>& outputs, Scope& scope);
  /// Writes one output through a scan, or through a sum that becomes one.
  void write_with_scans(Array& output, Scope& scope);
  /// Writes one output in a loop over the segments of `scope.cuts`.
  void write_by_segments(Array& output, Scope& scope);
  /// Expands each line of a pattern, in the scope of the loops around it.
  void fill_in(std::string_view pattern, const Scope& scope);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  /// What a block may add to, and how often the block that declares it runs.
  struct Target {
    Array* array;
    std::int64_t declared_trips;
  };
  using Targets = std::vector<Target>;
  using Indices = std::vector<std::string>;
  using Body = std::function<void()>;

  /// A var. The first of a scan is smooth.
  struct State {
    enum class Kind : std::uint8_t {
      kSmooth,  // A real or an array of them, which feeds no jump.
      kExact,   // A real that may.
      kInt,
      kBool,
      kZero,  // A zero whose sign feeds a jump.
    };

    Kind kind;
    Array* array = nullptr;
  };
  using States = std::vector<State>;

  /// Writes with `=` each element whose indices start with `indices`.
  void assign(const Array& array, const Indices& indices, Scope scope, const Targets& others);
  void assign_next_axis(const Array& array, const Indices& indices, const Scope& scope,
                        const Targets& others);
  void store(const Array& array, const Indices& indices, const Scope& scope);

  /// Loops over most axes of `target`, and perhaps more, around writes to it.
  void nest(const Target& target, Scope scope, const Targets& targets, int depth);
  void fill(const Target& target, Scope scope, const Targets& targets, int depth);
  void add(const Target& target, const Scope& scope);

  /// A `let`, an array, or an accumulator with all its writes.
  void definition(Scope& scope, const Targets& targets, int depth);
  void define_array(const std::string& name, Scope& scope, Targets targets, int depth);

  /// More vars, and a scan that assigns all of `states`.
  void carry(const Target& target, Scope scope, States states, int depth);
  State declare_var(Scope& scope, bool must_be_real);
  void step(const Target& target, Scope scope, const States& states, int depth);
  void update(const State& state, Scope scope, const States& states);
  /// An element of a smooth one, or the mean of several.
  std::string any_state(const Scope& scope, const States& states);
  void observe(const Target& target, Scope scope, const States& states);
  /// Fills `array` from its own earlier elements, along one axis or two.
  void recur(const Array& array, Scope scope, const Targets& targets);
  /// Adds a sum or a product up to each position of an axis, or from there on.
  void triangle(const Target& target, Scope scope);

  void branch(const Scope& scope, const Body& body);
  void block(const std::string& head, const Body& body);
  void line(const std::string& content);

  Dice& dice_;
  Expressions& expressions_;
  std::deque<Array> arrays_;
  std::string text_;
  std::size_t indentation_ = 1;
};

}  // namespace og::test
