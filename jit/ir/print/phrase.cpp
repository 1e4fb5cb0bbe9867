#include "jit/ir/print/phrase.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include "jit/ir/presence.h"
#include "jit/ir/signature.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Part = Phrase::Part;
using enum Precedence;

constexpr Precedence kCompared = kBitOr;

bool is_literal(const Expr& expr) { return expr.kind() == Expr::Kind::kLiteral; }

void append(Phrase& phrase, const Phrase& more) {
  phrase.pieces.insert(phrase.pieces.end(), more.pieces.begin(), more.pieces.end());
}

/// The same number, spelt so that the reader does not take it for an index from the end.
Expr as_index(const Expr& index) {
  if (index.is(Prim::kNeg) && is_literal(index.operand(0))) return integer(0) - index.operand(0);
  if (is_literal(index) && std::get<std::int64_t>(index.value()) < 0) return integer(0) + index;
  return index;
}

Phrase enclose(Phrase::Piece head, const char* opening, const std::vector<Expr>& items,
               const char* closing) {
  Phrase phrase{.pieces = {std::move(head), opening}};
  for (const Expr& item : items) {
    if (&item != items.data()) phrase.pieces.emplace_back(", ");
    phrase.pieces.emplace_back(Part{item});
  }
  phrase.pieces.emplace_back(closing);
  return phrase;
}

Phrase element(const std::string& tensor, std::vector<Expr> indices) {
  if (indices.empty()) return {.pieces = {Phrase::Name{tensor}}};
  std::ranges::transform(indices, indices.begin(), as_index);
  return enclose(Phrase::Name{tensor}, "[", indices, "]");
}

/// Two operands of which the reader converts one to match the other.
std::pair<Expr, Expr> matched(const Expr& a, const Expr& b) {
  const Expr plain_a = without_conversion(a);
  const Expr plain_b = without_conversion(b);
  if (plain_a == a || plain_b == b) return {plain_a, plain_b};
  return is_literal(a) ? std::pair(a, plain_b) : std::pair(plain_a, b);
}

bool is_ordering(const Expr& expr) {
  return expr.is(Prim::kLess) || expr.is(Prim::kLessEqual) || expr.is(Prim::kLessAtKink);
}

std::string spaced(Prim prim) { return concat(' ', primitive(prim).name, ' '); }

/// The indices that `condition` would test, were it `inside` of a tensor with `rank` axes.
std::vector<Expr> tested_indices(Expr condition, std::size_t rank) {
  std::vector<Expr> indices;
  while (indices.size() < rank && condition.is(Prim::kAnd)) {
    const Expr axis = indices.size() + 1 == rank ? condition : condition.operand(1);
    if (!axis.is(Prim::kAnd) || !axis.operand(1).is(Prim::kLess)) break;
    indices.insert(indices.begin(), axis.operand(1).operand(0));
    condition = Expr(condition.operand(0));
  }
  return indices;
}

/// The indices at which `condition` is `inside` of the input; none if it is something else.
std::vector<Expr> inside_indices(Expr condition, const Input& input) {
  if (input.optional) {
    if (!condition.is(Prim::kAnd) || condition.operand(0) != presence_of(input.name)) return {};
    condition = Expr(condition.operand(1));
  }
  std::vector<Expr> indices = tested_indices(condition, input.shape.size());
  const bool ints =
      std::ranges::all_of(indices, [](const Expr& index) { return index.type() == Type::kInt; });
  if (indices.size() != input.shape.size() || !ints || inside(indices, input.shape) != condition)
    return {};
  return indices;
}

/// An index is evaluated only if the input is present, and the indices before it are in range.
Phrase tested_element(const Input& input, const std::vector<Expr>& indices) {
  Phrase phrase = enclose(Phrase::Name{input.name}, "[", indices, "]");
  for (Phrase::Piece& piece : phrase.pieces) {
    if (Part* part = std::get_if<Part>(&piece)) {
      part->guarded = input.optional || part->expr != indices.front();
    }
  }
  return phrase;
}

Phrase conjunction(const Expr& expr, const Op& op) {
  for (const Input& input : op.inputs) {
    const std::vector<Expr> indices = inside_indices(expr, input);
    if (indices.size() < (input.optional ? 1 : 2)) continue;
    Phrase phrase{.pieces = {"inside("}};
    append(phrase, tested_element(input, indices));
    phrase.pieces.emplace_back(")");
    return phrase;
  }
  const Expr& a = expr.operand(0);
  const Expr& b = expr.operand(1);
  if (is_ordering(a) && is_ordering(b) && a.operand(1) == b.operand(0) &&
      !is_literal(b.operand(0))) {
    return {kComparison,
            {Part{without_conversion(a.operand(0)), kCompared}, spaced(a.prim()),
             Part{a.operand(1), kCompared}, spaced(b.prim()),
             Part{without_conversion(b.operand(1)), kCompared, true}}};
  }
  return {kAnd, {Part{a, kAnd}, " and ", Part{b, kAnd, true}}};
}

Phrase conditional(const Expr& expr, const Op& op) {
  const Expr& taken = expr.operand(1);
  const auto input = std::ranges::find(op.inputs, taken.name(), &Input::name);
  if (input != op.inputs.end() && !taken.operands().empty() &&
      inside_indices(expr.operand(0), *input) == taken.operands()) {
    Phrase phrase = tested_element(*input, taken.operands());
    append(phrase,
           {.pieces = {" ?? ", Part{without_conversion(expr.operand(2)), kFallback, true}}});
    phrase.precedence = kComparison;  // It binds tightest, but `x[i] ?? 0 + 1` misleads the eye.
    return phrase;
  }
  const auto [a, b] = matched(taken, expr.operand(2));
  return {kConditional,
          {Part{a, kOr, true}, " if ", Part{expr.operand(0), kOr}, " else ",
           Part{b, kConditional, true}}};
}

Phrase choice_test(const Expr& choice, const Op& op, const char* comparator) {
  const std::int64_t option = std::get<std::int64_t>(choice.value());
  const auto attribute = std::ranges::find(op.attributes, choice.name(), &Attribute::name);
  return {kComparison,
          {Phrase::Name{choice.name()}, comparator,
           attribute == op.attributes.end()
               ? concat("option ", option)
               : spell_string(attribute->options[static_cast<std::size_t>(option)])}};
}

/// The operands, less the conversions that the reader would put back.
std::vector<Expr> plain_operands(const Expr& expr) {
  const Primitive& row = primitive(expr.prim());
  std::vector<Expr> operands = expr.operands();
  if (row.prim == Prim::kPow) {
    operands[0] = without_conversion(operands[0]);
  } else if (row.signature == Signature::kReals && !is_rounding(row)) {
    std::ranges::transform(operands, operands.begin(), without_conversion);
  } else if (row.arity == 2 && row.prim != Prim::kPowInt) {
    std::tie(operands[0], operands[1]) = matched(expr.operand(0), expr.operand(1));
  }
  return operands;
}

Phrase operation(const Expr& expr) {
  const Primitive& row = primitive(expr.prim());
  const std::vector<Expr> operands = plain_operands(expr);
  if (is_function(row)) return enclose(std::string(row.name), "(", operands, ")");
  if (row.prim == Prim::kNeg) return {kSign, {"-", Part{operands[0], kPower}}};
  if (row.prim == Prim::kNot) return {kNot, {"not ", Part{operands[0], kNot}}};
  const Precedence level = infix_precedence(row.name).value_or(kAtom);
  if (is_ordering(expr) && is_literal(operands[0]) && !is_literal(operands[1])) {
    return {level,
            {Part{operands[1], kCompared}, expr.is(Prim::kLessEqual) ? " >= " : " > ",
             Part{operands[0], kCompared}}};
  }
  const Precedence left = level == kComparison || level == kPower ? tighter(level) : level;
  const Precedence right = level == kPower ? kSign : tighter(level);
  return {
      level,
      {Part{operands[0], left}, spaced(row.prim), Part{operands[1], right, row.prim == Prim::kOr}}};
}

std::string spell_real(double value) {
  if (std::isnan(value)) return "nan";
  if (value == std::numbers::pi) return "pi";
  std::array<char, 32> buffer{};
  const std::string text(buffer.begin(), std::to_chars(buffer.begin(), buffer.end(), value).ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::vector<Part> Phrase::parts() const {
  std::vector<Part> found;
  for (const Piece& piece : pieces) {
    if (const Part* part = std::get_if<Part>(&piece)) found.push_back(*part);
  }
  return found;
}

Phrase phrase_of(const Expr& expr, const Op& op) {
  switch (expr.kind()) {
    case Expr::Kind::kLiteral: {
      const std::string text = spell_literal(expr.value());
      return {text.front() == '-' ? kSign : kAtom, {text}};
    }
    case Expr::Kind::kVariable:
      if (const auto input = input_tested_by(expr.name())) {
        return {.pieces = {"present(", Phrase::Name{*input}, ")"}};
      }
      if (const std::string_view tuple = tuple_of(expr.name()); !tuple.empty())
        return {.pieces = {Phrase::Name{std::string(tuple)}, expr.name().substr(tuple.size())}};
      return {.pieces = {Phrase::Name{expr.name()}}};
    case Expr::Kind::kChoice: return choice_test(expr, op, " == ");
    case Expr::Kind::kRead: return element(expr.name(), expr.operands());
    case Expr::Kind::kApply: break;
  }
  if (expr.is(Prim::kAnd)) return conjunction(expr, op);
  if (expr.is(Prim::kNotEqual) && expr.operand(0) == expr.operand(1))
    return enclose("isnan", "(", {expr.operand(0)}, ")");
  if (expr.is(Prim::kMin) && expr.operand(0).is(Prim::kMax)) {
    const Expr& raised = expr.operand(0);
    return enclose("clamp", "(",
                   {raised.operand(0), without_conversion(raised.operand(1)),
                    without_conversion(expr.operand(1))},
                   ")");
  }
  if (expr.is(Prim::kSelect)) return conditional(expr, op);
  if (expr.is(Prim::kNot) && expr.operand(0).kind() == Expr::Kind::kChoice) {
    return choice_test(expr.operand(0), op, " != ");
  }
  return operation(expr);
}

Expr without_conversion(const Expr& expr) {
  constexpr double kLargest = 1e6;  // Beyond this, an exponent reads better.
  if (expr.is(Prim::kToReal)) return expr.operand(0);
  const double* value = std::get_if<double>(&expr.value());
  if (value == nullptr || !(std::abs(*value) < kLargest)) return expr;
  const auto whole = static_cast<std::int64_t>(*value);
  return real(static_cast<double>(whole)) == expr ? integer(whole) : expr;
}

std::string spell_literal(const Scalar& value) {
  return match(
      value, [](bool truth) { return std::string(truth ? "true" : "false"); },
      [](std::int64_t whole) { return std::to_string(whole); },
      [](double number) { return spell_real(number); });
}

std::string spell_string(std::string_view text) {
  constexpr std::string_view kEscaped = "\\\"\n\r\t";
  constexpr std::string_view kLetters = "\\\"nrt";
  std::string spelt = "\"";
  for (const char character : text) {
    const std::size_t which = kEscaped.find(character);
    spelt += which == std::string_view::npos ? concat(character) : concat('\\', kLetters[which]);
  }
  return spelt + '"';
}

}  // namespace og
