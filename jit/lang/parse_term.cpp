#include "jit/lang/parse_term.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "jit/ir/print/spelling.h"
#include "jit/lang/hints.h"
#include "jit/lang/literal.h"

namespace og::lang {
namespace {

using syntax::Term;
using enum Term::Kind;

constexpr std::string_view kRangeHint = "a range is 'i < N', 'lo <= i < hi' or '-r <= i <= r'";

Term parse_operators(Cursor& in, Precedence loosest);

/// A chain of operators grows deep without the parser recursing, so heights are checked too.
void stand_above(Term& parent, const Term& child) {
  parent.height = std::max(parent.height, child.height + 1);
  if (parent.height > kMaxSyntaxDepth) fail_too_deep(child.span, kMaxSyntaxDepth);
}

void adopt(Term& parent, Term operand) {
  stand_above(parent, operand);
  parent.operands.push_back(std::move(operand));
}

std::optional<Scalar> constant_named(std::string_view word) {
  if (word == "true" || word == "false") return word == "true";
  if (word == "pi") return std::numbers::pi;
  if (word == "inf") return std::numeric_limits<double>::infinity();
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

Term parse_index(Cursor& in) {
  Term index = in.at(":") ? Term{.kind = kWholeAxis, .span = in.take()} : parse_term(in);
  if (in.at(":") || (index.kind == kWholeAxis && !in.at(",") && !in.at("]"))) {
    fail(index.span, "a slice takes a whole axis or one index of it",
         "name a part as an array: 'let part[i < K] = x[start + i]'");
  }
  return index;
}

void parse_indices(Cursor& in, Term& element) {
  const Span opening = in.take();
  element.kind = kElement;
  in.list([&] { adopt(element, parse_index(in)); });
  in.close(opening, "put a ',' between indices");
  if (in.at("[")) {
    fail(in.peek().span, "all the indices go in one pair of brackets",
         concat("write ", quoted(concat(element.head.text, "[i, j]"))));
  }
}

void parse_arguments(Cursor& in, Term& call) {
  const Span opening = in.take();
  call.kind = kCall;
  in.list([&] { adopt(call, parse_term(in)); });
  if (call.operands.size() == 1 && in.accept("for")) {
    call.kind = kReduction;
    call.ranges = parse_ranges(in);
    for (const syntax::Range& range : call.ranges) {
      if (range.low) stand_above(call, *range.low);
      stand_above(call, range.high);
    }
    if (in.accept("if")) adopt(call, parse_operators(in, Precedence::kOr));
    in.close(opening, "a reduction is 'sum(term for i < N, j < M if condition)'");
    return;
  }
  in.note_call(call.head);
  in.close(opening,
           in.at("=") ? "arguments go by position, without names" : "put a ',' between arguments");
}

[[noreturn]] void refuse_member(Cursor& in, Span owner) {
  const Span dot = in.take();
  const std::string_view member = in.peek().span.text;
  const bool module =
      std::string_view(" np numpy jnp math torch tf F ").find(concat(' ', owner.text, ' ')) !=
      std::string_view::npos;
  const std::string plain = module ? std::string(member) : concat(member, "(...)");
  fail(dot, "there are no modules or methods",
       habit(member).value_or(concat("write ", quoted(plain), " on its own")));
}

/// `array`, or an element of it if indices follow.
Term indexed(Cursor& in, Term array) {
  if (!in.at("[")) return array;
  Term element{.head = array.span};
  stand_above(element, array);
  element.array.push_back(std::move(array));
  parse_indices(in, element);
  element.span = in.since(element.head);
  return element;
}

Term parse_array(Cursor& in) {
  Term array{.kind = kArray, .head = in.take()};
  in.list([&] { adopt(array, parse_term(in)); });
  in.close(array.head,
           in.at("for")
               ? "name an array with 'let v[i < N] = ...', or reduce with 'sum(x[i] for i < N)'"
               : "put a ',' between elements");
  array.span = in.since(array.head);
  if (array.operands.empty()) fail(array.span, "an array needs an element", "write '[a, b, c]'");
  return indexed(in, std::move(array));
}

Term parse_atom(Cursor& in) {
  const Span first = in.peek().span;
  if (in.at(Token::Kind::kName)) return parse_named(in);
  if (in.at(Token::Kind::kNumber)) return {.span = in.take(), .value = number_value(first, false)};
  if (const auto value = constant_named(first.text)) return {.span = in.take(), .value = *value};
  if (in.at(Token::Kind::kString)) {
    string_value(first);  // Refuses a bad one before the tokens that it may have swallowed.
    return {.kind = kString, .span = in.take()};
  }
  if (in.at("[")) return parse_array(in);
  if (!in.accept("(")) in.unexpected("a value", "write a number, a name, 'x[i]' or 'f(a)'");
  Term inner = parse_term(in);
  in.close(first, in.at("=") ? "compare with '=='" : "brackets hold one value");
  inner.span = in.since(first);
  return indexed(in, std::move(inner));
}

Term parse_prefixed(Cursor& in, Precedence loosest) {
  const bool negation = in.at("not") && loosest <= Precedence::kNot;
  if (!negation && !in.at("-") && !in.at("+")) return parse_atom(in);
  const Span sign = in.take();
  const Precedence level = negation ? Precedence::kNot : std::max(Precedence::kSign, loosest);
  const bool raised = in.peek(1).span.text == "**" && level <= Precedence::kPower;
  if (sign.text == "-" && in.at(Token::Kind::kNumber) && !raised) {
    const Scalar value = number_value(in.take(), true);
    return {.span = in.since(sign), .value = value};
  }
  Term term{.kind = kOperator, .head = sign};
  adopt(term, parse_operators(in, level));
  term.span = in.since(sign);
  return term;
}

Precedence right_operand_level(Precedence level) {
  if (level == Precedence::kPower) return Precedence::kSign;
  return level == Precedence::kFallback ? level : tighter(level);
}

Term parse_operators(Cursor& in, Precedence loosest) {
  const Nesting nesting = in.nest();
  const Span first = in.peek().span;
  Term left = parse_prefixed(in, loosest);
  const auto next_level = [&] { return infix_precedence(in.peek().span.text); };
  for (auto level = next_level(); level && *level >= loosest; level = next_level()) {
    Term term{.kind = *level == Precedence::kComparison ? kComparison : kOperator};
    adopt(term, std::move(left));
    do {
      term.head = in.take();
      if (term.kind == kComparison) term.comparators.push_back(term.head);
      adopt(term, parse_operators(in, right_operand_level(*level)));
    } while (term.kind == kComparison && next_level() == level);
    term.span = in.since(first);
    left = std::move(term);
  }
  return left;
}

[[noreturn]] void refuse_python_range(Cursor& in, const Term& variable) {
  const Span keyword = in.take();
  const Term over = in.at("range") ? parse_named(in) : Term{};
  const auto bound = [&](std::size_t which) { return over.operands[which].span.text; };
  std::string range = concat(variable.span.text, " < N");
  if (over.operands.size() == 1) range = concat(variable.span.text, " < ", bound(0));
  if (over.operands.size() == 2)
    range = concat(bound(0), " <= ", variable.span.text, " < ", bound(1));
  fail(keyword, "a range is written as a comparison", concat("write ", quoted("for " + range)));
}

}  // namespace

syntax::Range parse_range(Cursor& in) {
  const auto operand = [&] { return parse_operators(in, Precedence::kBitOr); };
  const auto at_comparator = [&] { return in.at("<") || in.at("<="); };
  syntax::Range range;
  Term variable = operand();
  if (in.at("in")) refuse_python_range(in, variable);
  if (!at_comparator()) in.unexpected("'<' or '<='", kRangeHint);
  range.includes_high = in.take().text == "<=";
  range.high = operand();
  if (at_comparator()) {
    range.includes_low = std::exchange(range.includes_high, in.take().text == "<=");
    range.low = std::exchange(variable, std::exchange(range.high, operand()));
  }
  if (variable.kind != kName) {
    fail(variable.span,
         concat("expected the name of a loop variable, found ", quoted(variable.span.text)),
         std::string(kRangeHint));
  }
  range.variable = variable.head;
  return range;
}

Term parse_term(Cursor& in) {
  const Span first = in.peek().span;
  Term taken = parse_operators(in, Precedence::kOr);
  if (!in.at("if")) return taken;
  const Nesting nesting = in.nest();
  Term term{.kind = kConditional, .head = in.take()};
  adopt(term, std::move(taken));
  adopt(term, parse_operators(in, Precedence::kOr));
  in.expect("else", in.at("for") ? "a filter comes last: 'sum(term for i < N if condition)'"
                                 : "a value needs both sides: 'a if condition else b'");
  adopt(term, parse_term(in));
  term.span = in.since(first);
  return term;
}

Term parse_named(Cursor& in) {
  Term term{.kind = kName, .head = in.take()};
  if (in.at(".")) refuse_member(in, term.head);
  if (in.at("[")) {
    parse_indices(in, term);
  } else if (in.at("(")) {
    parse_arguments(in, term);
  }
  term.span = in.since(term.head);
  return term.kind == kCall ? indexed(in, std::move(term)) : term;
}

std::vector<Term> parse_terms(Cursor& in) {
  std::vector<Term> terms;
  do {
    in.make_room(terms.size());
    terms.push_back(parse_term(in));
  } while (in.accept(","));
  return terms;
}

std::vector<syntax::Range> parse_ranges(Cursor& in) {
  std::vector<syntax::Range> ranges;
  do {
    ranges.push_back(parse_range(in));
  } while (in.accept(","));
  return ranges;
}

}  // namespace og::lang
