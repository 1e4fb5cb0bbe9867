// `var`, and the branches that assign one. Each assignment names a new value, so nothing is ever
// overwritten.
//
//   var v = a; if c { v = v * b }   =>   acc w; if c { w = a * b } else { w = a }
#include <algorithm>

#include "jit/ir/limits.h"
#include "jit/lang/lower.h"
#include "jit/support/overloaded.h"

namespace og::lang {
namespace {

using syntax::Term;

void find_assigned(std::span<const syntax::Statement> statements, bool with_breaks,
                   std::vector<std::string_view>& names) {
  const auto add = [&](std::string_view name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const syntax::Statement& statement : statements) {
    match(
        statement.node, [&](const syntax::Write& write) { add(write.target.head.text); },
        [&](const syntax::Break& /*stop*/) {
          if (with_breaks) add(kStopped);
        },
        [&](const syntax::Scan& scan) { find_assigned(scan.body, false, names); },
        [&](const syntax::If& branch) {
          find_assigned(branch.then_body, with_breaks, names);
          find_assigned(branch.else_body, with_breaks, names);
        },
        [](const auto& /*other*/) {});
  }
}

Expr assigned_value(Context& context, const syntax::Write& write, Type type) {
  const std::string name = quoted(write.target.head.text);
  Operand given = lower_operand(context, write.value);
  if (given.value.type() > type) {
    fail(given.span,
         concat("the var ", name, " is ", with_article(type), ", and cannot be given ",
                with_article(given.value.type())),
         concat("a var has the type of its first value: start it with ",
                with_article(given.value.type()), ", such as ",
                given.value.type() == Type::kReal ? "0.0" : "0"));
  }
  Expr value = promote(given.value, type);
  if (write.sign.text == "=") return value;
  const Expr old = lower_term(context, write.target);
  if (write.update != Update::kAdd) {
    refuse_extreme_of_bools(write, type);
    return Expr::apply(write.update == Update::kMax ? Prim::kMax : Prim::kMin, {old, value});
  }
  if (type != Type::kBool) return write.sign.text == "+=" ? old + value : old - value;
  if (write.sign.text == "-=")
    fail(write.sign, "a bool cannot be subtracted from", "on a bool, '+=' means 'or'");
  return Expr::apply(Prim::kOr, {old, value});
}

Meaning assigned_array(Context& context, const syntax::Write& write, const View& old) {
  Builder& builder = context.builder;
  const Term& target = write.target;
  const std::vector<Expr> shape = old.shape();
  if (target.kind == Term::Kind::kName && write.sign.text == "=") {
    const View given = lower_array_for(context, write.value, old, target.head);
    View copy = declare_like(builder, target.head.text, old);
    emit_copy(builder, copy, given);
    return copy;
  }
  const auto refuse = [&](Span at) {
    fail(at, concat("the var ", quoted(target.head.text), " is an array, which is assigned whole"),
         concat("give it a new name as an index for each axis, as in ",
                quoted(concat(target.head.text, shape.size() == 1 ? "[i]" : "[i, j]", " = ...")),
                "; to keep some elements, write 'new if condition else old'"));
  };
  if (target.operands.size() != shape.size()) refuse(target.span);
  context.scopes.open();
  std::vector<Range> ranges;
  std::vector<Expr> indices;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Term& index = target.operands[axis];
    if (index.kind != Term::Kind::kName || context.scopes.find(index.head.text) != nullptr)
      refuse(index.span);
    if (context.depth + std::ssize(ranges) >= kMaxInlinedDepth)
      fail_too_deep(index.head, kMaxInlinedDepth);
    ranges.push_back({builder.fresh(index.head.text), integer(0), shape[axis]});
    indices.push_back(Expr::variable(ranges.back().variable, Type::kInt));
    context.scopes.declare(index.head, Role::kLoopVariable, indices.back());
  }
  View result = whole_view({builder.fresh(target.head.text), old.tensor->type, shape});
  Block body = builder.capture([&] {
    const Expr value = assigned_value(context, write, old.tensor->type);
    builder.emit(Write{result.tensor->name, indices, value, true});
  });
  context.scopes.close();
  builder.emit(Acc{result.tensor->name, result.tensor->type, shape});
  builder.emit_loops(ranges, std::move(body));
  return result;
}

/// One side of an `if`: its statements, and what the vars hold after them.
struct Side {
  Block body;
  std::vector<Meaning> values;
};

/// `a if condition else b`, in the plainest words.
Expr either(const Expr& condition, const Expr& a, const Expr& b) {
  if (a == b) return a;
  if (a == boolean(true) && b == boolean(false)) return condition;
  if (a == boolean(false) && b == boolean(true) && condition.is(Prim::kNot))
    return condition.operand(0);
  return select(condition, a, b);
}

/// The value of var number `which` after the `if`. It may add a write to each side.
Meaning merge(Context& context, std::string_view name, std::size_t which, const Expr& condition,
              Side& taken, Side& other) {
  Builder& builder = context.builder;
  const Meaning before = context.scopes.find(name)->meaning;
  const auto is_known_outside = [&](const Side& side) {
    const Expr* value = std::get_if<Expr>(&side.values[which]);
    return value != nullptr && (side.body.empty() || value->kind() == Expr::Kind::kLiteral ||
                                *value == std::get<Expr>(before));
  };
  if (name == kStopped && is_known_outside(taken) && is_known_outside(other)) {
    return either(condition, std::get<Expr>(taken.values[which]),
                  std::get<Expr>(other.values[which]));
  }
  View merged = declare_like(builder, name == kStopped ? "stopped" : name, before);
  for (Side* side : {&taken, &other}) {
    side->body = builder.capture([&] {
      builder.splice(std::move(side->body));
      emit_copy(builder, merged, side->values[which]);
    });
  }
  if (std::holds_alternative<View>(before)) return merged;
  return Expr::read(merged.tensor->name, merged.tensor->type, {});
}

}  // namespace

View declare_like(Builder& builder, std::string_view name, const Meaning& value,
                  std::vector<Expr> shape) {
  const View* array = std::get_if<View>(&value);
  if (array != nullptr) std::ranges::copy(array->shape(), std::back_inserter(shape));
  const Type type = array != nullptr ? array->tensor->type : std::get<Expr>(value).type();
  View declared = whole_view({builder.fresh(name), type, shape});
  builder.emit(Acc{declared.tensor->name, type, std::move(shape)});
  return declared;
}

void emit_for_each(Builder& builder, const std::vector<Expr>& shape,
                   const std::function<void(const std::vector<Expr>&)>& body) {
  std::vector<Range> ranges;
  std::vector<Expr> indices;
  for (const Expr& size : shape) {
    ranges.push_back({builder.fresh("n"), integer(0), size});
    indices.push_back(Expr::variable(ranges.back().variable, Type::kInt));
  }
  builder.emit_loops(ranges, builder.capture([&] { body(indices); }));
}

void emit_copy(Builder& builder, const View& target, const Meaning& value) {
  emit_for_each(builder, target.shape(), [&](const std::vector<Expr>& indices) {
    const View* array = std::get_if<View>(&value);
    const Expr element = array != nullptr ? Expr::read(array->tensor->name, array->tensor->type,
                                                       array->locate(indices))
                                          : std::get<Expr>(value);
    builder.emit(Write{target.tensor->name, target.locate(indices),
                       promote(element, target.tensor->type), true});
  });
}

std::vector<std::string_view> assigned_vars(const Context& context,
                                            std::span<const syntax::Statement> statements) {
  std::vector<std::string_view> names;
  if (!context.has_state) return names;
  find_assigned(statements, true, names);
  std::erase_if(names, [&](std::string_view name) {
    const Binding* binding = context.scopes.find(name);
    return binding == nullptr || binding->role != Role::kVar;
  });
  return names;
}

void lower_assignment(Context& context, const syntax::Write& write) {
  const Span name = write.target.head;
  const Binding binding = *context.scopes.find(name.text);
  if (context.scopes.is_outside_for(name.text)) {
    fail(name,
         concat("the var ", quoted(name.text), " is assigned inside a 'for', which has no order"),
         "write 'scan' for 'for', or add to an 'acc'; an array is assigned whole, with no 'for': "
         "'h[n] = ...'");
  }
  if (const View* array = std::get_if<View>(&binding.meaning)) {
    context.scopes.assign(name.text, assigned_array(context, write, *array));
    return;
  }
  if (!write.target.operands.empty()) {
    fail(write.target.span, concat("the var ", quoted(name.text), " has one value, not an array"),
         concat("declare an array with ", quoted(concat("var ", name.text, "[i < N] = ..."))));
  }
  const Expr value = assigned_value(context, write, std::get<Expr>(binding.meaning).type());
  context.scopes.assign(name.text, context.builder.let(name.text, value));
}

void lower_branches(Context& context, const Expr& condition,
                    const std::vector<std::string_view>& vars,
                    const std::function<void()>& then_side,
                    const std::function<void()>& else_side) {
  const auto lower_side = [&](const std::function<void()>& build) {
    std::vector<Meaning> values;
    for (const std::string_view name : vars) values.push_back(context.scopes.find(name)->meaning);
    context.scopes.open();
    Block body = context.builder.capture(build);
    context.scopes.close();
    for (std::size_t which = 0; which < vars.size(); ++which)
      values[which] = context.scopes.assign(vars[which], std::move(values[which]));
    return Side{std::move(body), std::move(values)};
  };
  Side taken = lower_side(then_side);
  Side other = lower_side(else_side);
  for (std::size_t which = 0; which < vars.size(); ++which)
    context.scopes.assign(vars[which], merge(context, vars[which], which, condition, taken, other));
  // All that is left of `if c { break }` is the scan's stop.
  if (!vars.empty() && taken.body.empty() && other.body.empty()) return;
  context.builder.emit(If{condition, std::move(taken.body), std::move(other.body)});
}

}  // namespace og::lang
