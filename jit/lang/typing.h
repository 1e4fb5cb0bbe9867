// The rules of types: a bool becomes an int, and an int a real, but never the other way unasked.
#pragma once

#include <span>
#include <string_view>

#include "jit/ir/primitives.h"
#include "jit/lang/mistake.h"

namespace og::lang {

/// A value and the text that it came from.
struct Operand {
  Expr value;
  Span span;
};

/// `value` as the wider of its own type and `type`.
Expr promote(const Expr& value, Type type);

/// The operand as a `type`, or a refusal that starts with `role`: "an index", "a condition".
Expr convert(const Operand& operand, Type type, std::string_view role);

/// The row that the language calls `name`, with that many operands; null if there is none.
const Primitive* find_primitive(std::string_view name, std::size_t arity);

/// Applies `row`, converting the operands to the types that it takes.
Expr apply_converting(const Primitive& row, std::span<const Operand> operands);

}  // namespace og::lang
