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
