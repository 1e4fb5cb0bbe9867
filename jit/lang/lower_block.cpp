// Declarations, loops and branches.
#include <algorithm>

#include "jit/lang/lower.h"
#include "jit/support/overloaded.h"

namespace og::lang {
namespace {

using syntax::Term;

Expr lower_bound(Context& context, const Term& term, bool plus_one) {
  const Expr bound = lower_as(context, term, Type::kInt, "a bound of a range");
  return plus_one ? bound + integer(1) : bound;
}

Role role_of(const syntax::Let& let) { return let.is_var ? Role::kVar : Role::kLet; }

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
  context.scopes.declare_tensor(let.name, role_of(let), std::move(array));
}

void declare(Context& context, Span name, Role role, const Meaning& meaning) {
  const Expr* value = std::get_if<Expr>(&meaning);
  context.scopes.declare(name, role,
                         value != nullptr ? context.builder.let(name.text, *value) : meaning);
}

void lower(Context& context, const syntax::Unpack& unpack) {
  std::vector<Meaning> meanings = lower_meanings(context, unpack.values);
  const Span at = unpack.values.front().span;
  if (meanings.size() == 1 && std::holds_alternative<View>(meanings.front()))
    meanings = parts_of(context, std::get<View>(meanings.front()), unpack.names.size(), at);
  if (meanings.size() != unpack.names.size()) {
    fail(at,
         concat("there are ", unpack.names.size(), " names for ",
                counted(meanings.size(), "value", "values")),
         "give one name to each; a fn gives several with 'return a, b'");
  }
  for (std::size_t which = 0; which < meanings.size(); ++which)
    declare(context, unpack.names[which], unpack.is_var ? Role::kVar : Role::kLet, meanings[which]);
}

void lower_let(Context& context, const syntax::Let& let) {
  if (!let.ranges.empty()) {
    lower_array(context, let);
    return;
  }
  if (let.value.kind != Term::Kind::kReduction)
    return declare(context, let.name, role_of(let), lower_meaning(context, let.value));
  // A reduction names its own result, which then needs no second name.
  const Expr value = lower_reduction(context, let.value, let.name.text);
  if (value.operands().empty()) return context.scopes.declare(let.name, role_of(let), value);
  declare(context, let.name, role_of(let), value);
}

/// The gradient of a value needs the reductions in it, so those are kept too.
void lower(Context& context, const syntax::Let& let) {
  if (!let.is_kept) return lower_let(context, let);
  Block block = context.builder.capture([&] { lower_let(context, let); });
  for (Stmt& stmt : block) {
    const auto* acc = std::get_if<Acc>(&stmt.node);
    stmt.is_kept = acc != nullptr ? acc->shape.empty() || !let.ranges.empty()
                                  : std::holds_alternative<Reduce>(stmt.node);
  }
  if (!block.empty() && std::holds_alternative<Let>(block.back().node)) block.back().is_kept = true;
  context.builder.splice(std::move(block));
}

void lower(Context& context, const syntax::Acc& acc) {
  Tensor tensor{.name = context.builder.fresh(acc.name.text), .type = acc.type};
  for (const Term& size : acc.shape) {
    tensor.shape.push_back(tensor.shape.empty() ? lower_length(context, size, tensor.name)
                                                : lower_size(context, size));
  }
  context.builder.emit(Acc{tensor.name, tensor.type, tensor.shape});
  context.scopes.declare_tensor(acc.name, Role::kAccumulator, std::move(tensor));
}

void lower(Context& context, const syntax::Write& write) { lower_write(context, write); }

void lower(Context& context, const syntax::For& loop) {
  lower_loops(context, loop.ranges, [&] { lower_statements(context, loop.body); });
}

void lower(Context& context, const syntax::Scan& scan) { lower_scan(context, scan); }

void lower(Context& context, const syntax::Break& stop) { lower_break(context, stop.word); }

void lower(Context& context, const syntax::If& branch) {
  const Expr condition = lower_as(context, branch.condition, Type::kBool, "a condition");
  std::vector<std::string_view> vars = assigned_vars(context, branch.then_body);
  for (const std::string_view name : assigned_vars(context, branch.else_body)) {
    if (std::ranges::count(vars, name) == 0) vars.push_back(name);
  }
  lower_branches(
      context, condition, vars, [&] { lower_statements(context, branch.then_body); },
      [&] { lower_statements(context, branch.else_body); });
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

void lower_statements(Context& context, std::span<const syntax::Statement> block) {
  const int outer_line = context.builder.line;
  for (std::size_t at = 0; at < block.size(); ++at) {
    const syntax::Statement& statement = block[at];
    const Nesting nesting = context.enter(statement.start);
    context.scopes.next_statement();
    context.note_line(statement.start);
    match(statement.node, [&](const auto& node) { lower(context, node); });
    if (context.has_state && lower_unless_stopped(context, block.subspan(at + 1))) break;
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
  context.scopes.open_unordered();
  context.builder.emit(For{lower_range(context, ranges.front()), context.builder.capture([&] {
                             lower_loops(context, ranges.subspan(1), body);
                           })});
  context.scopes.close();
}

}  // namespace og::lang
