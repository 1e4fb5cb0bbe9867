// Values as text, in a notation close to the language's own.
#pragma once

#include <string>
#include <unordered_map>

#include "jit/value/value.h"

namespace og {

std::string_view name_of(Combine combine);

class ValuePrinter {
 public:
  /// `roots` are all that will be printed. Loops that share a name get primes, and a long part that
  /// is used twice gets a number, so that the text stays linear in the graph.
  explicit ValuePrinter(const Values& roots);

  /// Lines such as `  %0 = exp(x[i] - top)`.
  [[nodiscard]] const std::string& definitions() const { return definitions_; }

  [[nodiscard]] std::string operator()(const Value& value) const;
  [[nodiscard]] std::string list(const Values& values) const;
  /// `i < 64, j < 3`.
  [[nodiscard]] std::string ranges(const Values& loops) const;

 private:
  struct Text {
    std::string text;
    bool is_infix = false;
  };

  [[nodiscard]] Text spell(const Value& value) const;
  [[nodiscard]] std::string operand(const Value& value) const;
  [[nodiscard]] std::string call(std::string_view function, const Values& operands) const;
  [[nodiscard]] std::string load(const Value& value, std::string_view lanes) const;
  [[nodiscard]] std::string sum(const Value& linear) const;
  [[nodiscard]] Text application(const Value& value) const;
  [[nodiscard]] std::string intrinsic(const Value& value) const;

  std::string definitions_;
  std::unordered_map<Value, Text> texts_;
};

}  // namespace og
