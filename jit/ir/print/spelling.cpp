#include "jit/ir/print/spelling.h"

#include <algorithm>
#include <utility>

namespace og {

std::optional<Precedence> infix_precedence(std::string_view symbol) {
  using enum Precedence;
  constexpr std::pair<std::string_view, Precedence> kOperators[] = {
      {"or", kOr},        {"and", kAnd},       {"<", kComparison},  {"<=", kComparison},
      {">", kComparison}, {">=", kComparison}, {"==", kComparison}, {"!=", kComparison},
      {"|", kBitOr},      {"^", kBitXor},      {"&", kBitAnd},      {"<<", kShift},
      {">>", kShift},     {"+", kSum},         {"-", kSum},         {"*", kProduct},
      {"/", kProduct},    {"//", kProduct},    {"%", kProduct},     {"**", kPower},
      {"??", kFallback}};
  for (const auto& [spelling, level] : kOperators) {
    if (spelling == symbol) return level;
  }
  return std::nullopt;
}

bool is_reserved(std::string_view word) {
  constexpr std::string_view kReserved[] = {"op",   "fn",   "let",   "acc", "for",     "if",
                                            "else", "and",  "or",    "not", "require", "return",
                                            "like", "true", "false", "pi",  "inf",     "nan"};
  return std::ranges::find(kReserved, word) != std::end(kReserved);
}

bool is_function(const Primitive& row) {
  return row.name.front() >= 'a' && row.name.front() <= 'z' && !is_reserved(row.name);
}

bool is_rounding(const Primitive& row) { return row.signature == Signature::kReals && row.jumps; }

Expr inside(std::span<const Expr> indices, std::span<const Expr> shape) {
  Expr all = boolean(true);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const Expr fits =
        Expr::apply(Prim::kAnd, {Expr::apply(Prim::kLessEqual, {integer(0), indices[axis]}),
                                 Expr::apply(Prim::kLess, {indices[axis], shape[axis]})});
    all = axis == 0 ? fits : Expr::apply(Prim::kAnd, {all, fits});
  }
  return all;
}

}  // namespace og
