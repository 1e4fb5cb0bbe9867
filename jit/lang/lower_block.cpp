// Declarations, loops and branches.
#include "jit/lang/lower.h"
#include "jit/support/overloaded.h"

namespace og::lang {
namespace {

using syntax::Term;

Expr lower_bound(Context& context, const Term& term, bool plus_one) {
  const Expr bound = lower_as(context, term, Type::kInt, "a bound of a range");
  return plus_one ? bound + integer(1) : bound;
}

void lower_array(Context& context, const syntax::Let& let) {
  Builder& builder = context.builder;
  Tensor array{.name = builder.fresh(let.name.text)};
  Block loops = builder.capture([&] {
    lower_loops(context, let.ranges, [&] {
      std::vector<Expr> indices;
      for (const syntax::Range& range : let.ranges) {
        if (range.low || range.includes_high) {
          fail(range.variable, "the range of an array is 'index < size'",
               "an array starts at 0: shift the index where it is used");
        }
        array.shape.push_back(lower_size(context, range.high));
        indices.push_back(std::get<Expr>(context.scopes.find(range.variable.text)->meaning));
      }
      const Expr value = lower_term(context, let.value);
      array.type = value.type();
      builder.emit(Write{array.name, std::move(indices), value, true});
    });
  });
  builder.emit(Acc{array.name, array.type, array.shape});
  builder.splice(std::move(loops));
  context.scopes.declare_tensor(let.name, Role::kLet, std::move(array));
}

void lower(Context& context, const syntax::Let& let) {
  if (!let.ranges.empty()) {
    lower_array(context, let);
    return;
  }
  // A reduction names its own result, which then needs no second name.
  const bool reduces = let.value.kind == Term::Kind::kReduction;
  const Expr value =
      reduces ? lower_reduction(context, let.value, let.name.text) : lower_term(context, let.value);
  const bool named = reduces && value.operands().empty();
  context.scopes.declare(let.name, Role::kLet,
                         named ? value : context.builder.let(let.name.text, value));
}

void lower(Context& context, const syntax::Acc& acc) {
  Tensor tensor{.name = context.builder.fresh(acc.name.text), .type = acc.type};
  for (const Term& size : acc.shape) tensor.shape.push_back(lower_size(context, size));
  context.builder.emit(Acc{tensor.name, tensor.type, tensor.shape});
  context.scopes.declare_tensor(acc.name, Role::kAccumulator, std::move(tensor));
}

void lower(Context& context, const syntax::Write& write) { lower_write(context, write); }

void lower(Context& context, const syntax::For& loop) {
  lower_loops(context, loop.ranges, [&] { lower_statements(context, loop.body); });
}

void lower(Context& context, const syntax::If& branch) {
  const auto side = [&](const syntax::Block& body) {
    context.scopes.open();
    Block block = context.builder.capture([&] { lower_statements(context, body); });
    context.scopes.close();
    return block;
  };
  context.builder.emit(If{lower_as(context, branch.condition, Type::kBool, "a condition"),
                          side(branch.then_body), side(branch.else_body)});
}

void lower(Context& context, const syntax::Require& require) {
  const Computation condition = context.builder.compute(
      [&] { return lower_as(context, require.condition, Type::kBool, "a condition"); });
  const auto known = context.builder.from_signature(condition.result);
  if (!known) {
    fail(require.condition.span, "'require' can test only sizes and attributes",
         "it is checked before any data is read or any loop runs; guard data with 'if'");
  }
  context.requirements.push_back({*known, require.message, context.builder.line});
}

}  // namespace

void lower_statements(Context& context, const syntax::Block& block) {
  const int outer_line = context.builder.line;
  for (const syntax::Statement& statement : block) {
    const Nesting nesting = context.enter(statement.start);
    context.scopes.next_statement();
    if (context.file != context.prelude) context.builder.line = statement.start.line;
    match(statement.node, [&](const auto& node) { lower(context, node); });
  }
  context.builder.line = outer_line;
}

Range lower_range(Context& context, const syntax::Range& range) {
  Range lowered{
      .variable = context.builder.fresh(range.variable.text),
      .begin = range.low ? lower_bound(context, *range.low, !range.includes_low) : integer(0),
      .end = lower_bound(context, range.high, range.includes_high)};
  context.scopes.declare(range.variable, Role::kLoopVariable,
                         Expr::variable(lowered.variable, Type::kInt));
  return lowered;
}

void lower_loops(Context& context, std::span<const syntax::Range> ranges,
                 const std::function<void()>& body) {
  if (ranges.empty()) {
    body();
    return;
  }
  const Nesting nesting = context.enter(ranges.front().variable);
  context.scopes.open();
  context.builder.emit(For{lower_range(context, ranges.front()), context.builder.capture([&] {
                             lower_loops(context, ranges.subspan(1), body);
                           })});
  context.scopes.close();
}

}  // namespace og::lang
