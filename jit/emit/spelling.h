// How names, types and expressions are spelt in generated code. C and CUDA spell them alike; the
// support code under templates/kernels/ makes up the difference.
#pragma once

#include <string>

#include "jit/lower/thread_program.h"

namespace og {

/// A user's name made safe: only its ASCII letters and digits survive, and the ending keeps it from
/// being a keyword, a macro or a name of the support code.
std::string identifier(std::string_view name, std::string_view ending);

std::string name_of(const Buffer& buffer);
std::string name_of_parameter(const Value& parameter);
std::string name_of_variable(const Value& variable);

std::string_view stored_type(DType dtype);
/// An int is 32 bits wide where its range allows.
std::string_view type_name(const Value& value);

/// From the way that an element is stored to the way that it is computed with, and back.
std::string from_storage(DType dtype, const std::string& stored);
std::string to_storage(DType dtype, const std::string& computed);

class ExpressionPrinter {
 public:
  ExpressionPrinter(const ThreadIds& ids, DType arithmetic) : ids_(ids), arithmetic_(arithmetic) {}

  /// An expression of the type `type_name(value)`. A vector is indexed by `lane`.
  [[nodiscard]] std::string operator()(const Value& value) const;
  /// The same, in parentheses if an operator could split it.
  [[nodiscard]] std::string operand(const Value& value) const;
  [[nodiscard]] std::string pointer(const Buffer& buffer, const Value& address) const;
  /// The element of `buffer` at `address`, or for consecutive lanes, that of this lane.
  [[nodiscard]] std::string element(const Buffer& buffer, const Value& address, Lanes lanes) const;

  /// What a load gives where its mask holds.
  [[nodiscard]] std::string unmasked(const Value& load) const;

 private:
  struct Address {
    std::string varying;
    std::int64_t offset;
  };

  [[nodiscard]] Address split(const Buffer& buffer, const Value& address) const;
  [[nodiscard]] std::string intrinsic(const Value& value) const;
  [[nodiscard]] std::string masked(const Value& load) const;
  [[nodiscard]] std::string literal(const Value& value) const;
  [[nodiscard]] std::string widened(const Value& value, std::string_view type) const;
  [[nodiscard]] std::string sum(const Value& linear) const;
  [[nodiscard]] std::string operation(const Value& value) const;
  [[nodiscard]] std::string key_operation(const Value& value) const;
  [[nodiscard]] std::string int_operation(const Value& value) const;

  const ThreadIds& ids_;
  DType arithmetic_;
};

}  // namespace og
