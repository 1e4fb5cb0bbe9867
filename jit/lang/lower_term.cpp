// Names, operators and guards.
#include <algorithm>

#include "jit/ir/limits.h"
#include "jit/ir/print/spelling.h"
#include "jit/lang/hints.h"
#include "jit/lang/literal.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using syntax::Term;
using enum Term::Kind;

std::string options_of(const Attribute& choice) {
  return join(choice.options, ", ",
              [](const std::string& option) { return concat('"', option, '"'); });
}

/// One side of a guard. Its statements must not run unless it is taken.
Computation lower_side(Context& context, const Term& term) {
  return context.builder.compute([&] { return lower_term(context, term); });
}

Expr choose(Builder& builder, const Expr& condition, Computation if_true, Computation if_false) {
  const Type type = std::max(if_true.result.type(), if_false.result.type());
  if (if_true.body.empty() && if_false.body.empty()) {
    return select(condition, promote(if_true.result, type), promote(if_false.result, type));
  }
  const std::string name = builder.fresh("chosen");
  const auto store = [&](Computation& side) {
    return builder.capture([&] {
      builder.splice(std::move(side.body));
      const Expr value = promote(side.result, type);
      if (value != promote(boolean(false), type)) builder.emit(Write{name, {}, value, true});
    });
  };
  builder.emit(Acc{name, type, {}});
  builder.emit(If{condition, store(if_true), store(if_false)});
  return Expr::read(name, type, {});
}

/// `left and right`, or `left or right`.
Expr connect(Builder& builder, Prim prim, const Expr& left, Computation right) {
  if (right.body.empty()) return Expr::apply(prim, {left, right.result});
  return prim == Prim::kAnd ? choose(builder, left, std::move(right), {{}, boolean(false)})
                            : choose(builder, left, {{}, boolean(true)}, std::move(right));
}

Expr lower_name(Context& context, const Term& term) {
  const Binding binding =
      context.scopes.lookup(term.head, "declare it in the signature, or with 'let' or 'for'");
  if (const Expr* value = std::get_if<Expr>(&binding.meaning)) return *value;
  if (const Choice* choice = std::get_if<Choice>(&binding.meaning)) {
    fail(term.span,
         concat(quoted(term.head.text), " is a choice, which has no value to compute with"),
         concat("compare it with '==' or '!=' to one of ", options_of(*choice->attribute)));
  }
  return read_element(context, lower_element(context, term), term.span);
}

std::optional<Expr> lower_choice_test(const Context& context, const Term& term) {
  const std::string_view comparator = term.head.text;
  if (term.operands.size() != 2 || (comparator != "==" && comparator != "!=")) return std::nullopt;
  for (const std::size_t side : {0, 1}) {
    const Choice* choice = find_choice(context, term.operands[side]);
    const Term& other = term.operands[1 - side];
    if (choice == nullptr || other.kind != kString) continue;
    const Expr test =
        Expr::choice(choice->attribute->name, find_option(*choice->attribute, other.span));
    return comparator == "==" ? test : Expr::apply(Prim::kNot, {test});
  }
  return std::nullopt;
}

/// The comparisons of a chain from number `first` on, whose left operand is already lowered.
Expr lower_chain(Context& context, const Term& chain, std::size_t first, const Operand& left) {
  const Nesting nesting = context.enter(chain.comparators[first]);
  const Operand right = lower_operand(context, chain.operands[first + 1]);
  std::string comparator(chain.comparators[first].text);
  std::vector<Operand> operands = {left, right};
  if (comparator.front() == '>') {
    comparator.front() = '<';
    std::swap(operands[0], operands[1]);
  }
  Expr holds = apply_converting(*find_primitive(comparator, 2), operands);
  if (first + 1 == chain.comparators.size()) return holds;
  return connect(context.builder, Prim::kAnd, holds, context.builder.compute([&] {
    return lower_chain(context, chain, first + 1, right);
  }));
}

Expr int_product(const Expr& a, const Expr& b) {
  if (a.kind() != Expr::Kind::kLiteral || b.kind() != Expr::Kind::kLiteral) return a * b;
  return Expr::literal(evaluate(Prim::kMul, std::vector{a.value(), b.value()}, DType::kF64));
}

Expr int_power(const Expr& base, std::int64_t exponent) {
  if (exponent <= 1) return exponent == 0 ? integer(1) : base;
  const Expr half = int_power(base, exponent / 2);
  const Expr square = int_product(half, half);
  return exponent % 2 == 0 ? square : int_product(square, base);
}

Expr lower_power(Context& context, const Term& term) {
  const Expr base = promote(lower_term(context, term.operands[0]), Type::kInt);
  const Expr exponent = promote(lower_term(context, term.operands[1]), Type::kInt);
  const auto* literal = std::get_if<std::int64_t>(&term.operands[1].value);
  if (base.type() == Type::kInt && literal != nullptr && *literal >= 0)
    return int_power(base, *literal);
  return Expr::apply(exponent.type() == Type::kInt ? Prim::kPowInt : Prim::kPow,
                     {promote(base, Type::kReal), exponent});
}

Expr lower_fallback(Context& context, const Term& term) {
  const Element element = lower_element(context, term.operands[0], true);
  const Expr read = read_element(context, element, term.operands[0].span);
  // This read has its guard, so an error must not point at it.
  if (element.view.tensor->optional && !context.reads[read].empty()) context.reads[read].pop_back();
  return choose(context.builder, existence_of(element), {{}, read},
                lower_side(context, term.operands[1]));
}

Expr lower_connective(Context& context, const Term& term) {
  const std::string role = concat("an operand of ", quoted(term.head.text));
  const auto operand = [&](std::size_t which) {
    return lower_as(context, term.operands[which], Type::kBool, role);
  };
  const Expr left = operand(0);
  return connect(context.builder, term.head.text == "and" ? Prim::kAnd : Prim::kOr, left,
                 context.builder.compute([&] { return operand(1); }));
}

Expr lower_operator(Context& context, const Term& term) {
  const std::string_view symbol = term.head.text;
  if (symbol == "**") return lower_power(context, term);
  if (symbol == "??") return lower_fallback(context, term);
  if (symbol == "and" || symbol == "or") return lower_connective(context, term);
  if (symbol == "//" && term.operands[1].kind == kName) {
    static_cast<void>(
        context.scopes.lookup(term.operands[1].head, concat("'//' divides; ", kCommentHint)));
  }
  std::vector<Operand> operands;
  operands.reserve(term.operands.size());
  for (const Term& operand : term.operands) operands.push_back(lower_operand(context, operand));
  if (symbol == "+" && operands.size() == 1) return promote(operands[0].value, Type::kInt);
  return apply_converting(*find_primitive(symbol, operands.size()), operands);
}

/// One side of a conditional: its statements, and what it gives.
struct Side {
  Block body;
  Meaning meaning = boolean(false);
};

View choose_array(Context& context, const Term& term, const Expr& condition, Side if_true,
                  Side if_false) {
  Builder& builder = context.builder;
  const View& a = std::get<View>(if_true.meaning);
  const View& b = std::get<View>(if_false.meaning);
  const std::vector<Expr> shape = a.shape();
  if (shape.size() != b.shape().size())
    fail(term.head, "the arrays on the two sides differ in their axes", "give them one shape");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    require_equal(context, shape[axis], b.shape()[axis],
                  concat("axis ", axis, " of ", quoted(term.operands[2].span.text)),
                  term.operands[2].span);
  }
  View chosen = declare_like(builder, "chosen", a.tensor->type < b.tensor->type ? b : a);
  const auto store = [&](Side& side) {
    return builder.capture([&] {
      builder.splice(std::move(side.body));
      emit_copy(builder, chosen, side.meaning);
    });
  };
  builder.emit(If{condition, store(if_true), store(if_false)});
  return chosen;
}

Expr lower_comparison(Context& context, const Term& term) {
  if (const auto test = lower_choice_test(context, term)) return *test;
  return lower_chain(context, term, 0, lower_operand(context, term.operands[0]));
}

Expr lower_by_kind(Context& context, const Term& term) {
  switch (term.kind) {
    case kLiteral: return Expr::literal(term.value);
    case kName: return lower_name(context, term);
    case kElement: return read_element(context, lower_element(context, term), term.span);
    case kCall:
    case kArray:
    case kConditional: throw InternalError("a term that may be an array is lowered as one");
    case kReduction:
      return lower_reduction(context, term, term.head.text == "sum" ? "total" : term.head.text);
    case kOperator: return lower_operator(context, term);
    case kComparison: return lower_comparison(context, term);

    case kString:
      fail(term.span, "a string is not a value",
           R"(it is an option of a choice: declare 'mode: "a" | "b"' and test 'mode == "a"')");
    case kWholeAxis:
      fail(term.span, "a slice is an array, where one value is needed",
           "arithmetic is on single elements: write an index in place of ':'");
  }
  throw InternalError("unknown kind of term");
}

}  // namespace

Meaning lower_conditional(Context& context, const Term& term) {
  const Expr condition = lower_as(context, term.operands[1], Type::kBool, "a condition");
  const auto lower = [&](const Term& written) {
    Side side;
    side.body = context.builder.capture([&] { side.meaning = lower_meaning(context, written); });
    return side;
  };
  Side if_true = lower(term.operands[0]);
  Side if_false = lower(term.operands[2]);
  if (std::holds_alternative<View>(if_true.meaning) &&
      std::holds_alternative<View>(if_false.meaning))
    return choose_array(context, term, condition, std::move(if_true), std::move(if_false));
  return choose(context.builder, condition,
                {std::move(if_true.body), as_value(if_true.meaning, term.operands[0].span)},
                {std::move(if_false.body), as_value(if_false.meaning, term.operands[2].span)});
}

Expr lower_term(Context& context, const Term& term) {
  if (term.kind == kCall || term.kind == kArray || term.kind == kConditional)
    return as_value(lower_meaning(context, term), term.span);
  const Nesting nesting = context.enter(term.span);
  Expr value = lower_by_kind(context, term);
  if (context.builder.height(value) > kMaxInlinedDepth) fail_too_deep(term.span, kMaxInlinedDepth);
  return value;
}

Operand lower_operand(Context& context, const Term& term) {
  return {lower_term(context, term), term.span};
}

Expr lower_as(Context& context, const Term& term, Type type, std::string_view role) {
  return convert(lower_operand(context, term), type, role);
}

const Choice* find_choice(const Context& context, const Term& term) {
  const Binding* binding = term.kind == kName ? context.scopes.find(term.head.text) : nullptr;
  return binding == nullptr ? nullptr : std::get_if<Choice>(&binding->meaning);
}

std::int64_t find_option(const Attribute& choice, Span token) {
  const auto found = std::ranges::find(choice.options, string_value(token));
  if (found == choice.options.end()) {
    fail(token, concat(token.text, " is not an option of ", quoted(choice.name)),
         concat("its options are ", options_of(choice)));
  }
  return found - choice.options.begin();
}

}  // namespace og::lang
