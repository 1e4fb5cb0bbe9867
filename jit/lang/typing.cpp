#include "jit/lang/typing.h"

#include <algorithm>

#include "jit/ir/print/spelling.h"

namespace og::lang {
namespace {

/// A literal with a sign or a conversion is still a literal, unless that would round it twice.
Expr apply_folding(Prim prim, const Expr& operand) {
  constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;
  const auto* whole = std::get_if<std::int64_t>(&operand.value());
  const bool exact = whole == nullptr || (-kExactInDouble <= *whole && *whole <= kExactInDouble);
  if (operand.kind() != Expr::Kind::kLiteral || !exact) return Expr::apply(prim, {operand});
  return Expr::literal(evaluate(prim, {&operand.value(), 1}, DType::kF64));
}

std::string conversion_hint(const Operand& operand, Type type) {
  const Expr& value = operand.value;
  const std::string_view text = operand.span.text;
  if (type == Type::kBool) {
    if (value.is(Prim::kBitAnd) || value.is(Prim::kBitOr))
      return "join conditions with 'and' and 'or'";
    return concat("compare it: ", quoted(concat(text, " != 0")));
  }
  if (value.is(Prim::kDiv)) return "'/' always gives a real; '//' divides ints";
  if (value.is(Prim::kPowInt))
    return "a power is an int only with a literal exponent; '1 << n' is 2 to the n";
  return concat("convert it: ", quoted(concat("int(", text, ')')), " rounds toward zero");
}

Type operand_type(const Primitive& row, Type widest) {
  switch (row.signature) {
    case Signature::kReals: return Type::kReal;
    case Signature::kInts: return Type::kInt;
    case Signature::kBools: return Type::kBool;
    default: return std::max(widest, Type::kInt);
  }
}

}  // namespace

Expr promote(const Expr& value, Type type) {
  if (value.type() >= type) return value;
  return promote(apply_folding(value.type() == Type::kBool ? Prim::kToInt : Prim::kToReal, value),
                 type);
}

Expr convert(const Operand& operand, Type type, std::string_view role) {
  if (operand.value.type() > type) {
    fail(operand.span,
         concat(role, " must be ", with_article(type), ", but ", quoted(operand.span.text), " is ",
                with_article(operand.value.type())),
         conversion_hint(operand, type));
  }
  return promote(operand.value, type);
}

const Primitive* find_primitive(std::string_view name, std::size_t arity) {
  for (const Primitive& row : primitives()) {
    if (row.name == name && static_cast<std::size_t>(row.arity) == arity) return &row;
  }
  return nullptr;
}

Expr apply_converting(const Primitive& row, std::span<const Operand> operands) {
  const Expr& first = operands.front().value;
  const Type widest = std::max(first.type(), operands.back().value.type());
  if (row.prim == Prim::kToReal) return promote(first, Type::kReal);
  if (row.prim == Prim::kToInt || is_rounding(row)) {
    return widest == Type::kReal ? Expr::apply(row.prim, {first}) : promote(first, Type::kInt);
  }
  if (row.prim == Prim::kBitXor && widest == Type::kReal) {
    fail(operands.front().span, "'^' is the exclusive or of ints", "write a power as 'x ** 2'");
  }
  const std::string role = concat("an operand of '", row.name, '\'');
  std::vector<Expr> converted;
  for (const Operand& operand : operands) {
    converted.push_back(convert(operand, operand_type(row, widest), role));
  }
  if (row.prim == Prim::kNeg) return apply_folding(row.prim, converted.front());
  return Expr::apply(row.prim, std::move(converted));
}

}  // namespace og::lang
