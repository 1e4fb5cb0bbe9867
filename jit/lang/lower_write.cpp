// `=`, `+=`, `-=`, `max=` and `min=`.
#include <algorithm>
#include <unordered_map>

#include "jit/ir/limits.h"
#include "jit/ir/print/print.h"
#include "jit/ir/proof/sole.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using syntax::Term;

View writable_view(const Context& context, const syntax::Write& write) {
  const Span name = write.target.head;
  const Binding binding = context.scopes.lookup(
      name, write.sign.text == "=" && write.target.operands.empty()
                ? concat("to name a value, write ", quoted(concat("let ", name.text, " = ...")))
                : "declare it as an output, or with 'acc'");
  if (binding.role == Role::kOutput || binding.role == Role::kAccumulator) {
    return std::get<View>(binding.meaning);
  }
  std::string hint = "only outputs and accumulators are written; name a new value with 'let'";
  if (binding.role == Role::kLet) {
    hint = concat("give the new value a new name, or declare ", quoted(concat("acc ", name.text)),
                  " and add to it with '+=', or make it a 'var'");
  }
  fail(name, concat(quoted(name.text), " is ", describe(binding.role), ", so it cannot be written"),
       hint);
}

/// The statement with `+=`, inside the loops that its indices imply.
std::string added_form(const WriteSite& site) {
  const syntax::Write& write = *site.write;
  const std::string sum =
      concat(write.target.span.text, ' ', write.sign.text == "=" ? "+=" : write.sign.text, " ...");
  if (site.implied_ranges.empty()) return quoted(sum);
  return quoted(concat("for ", join(site.implied_ranges, ", "), " { ", sum, " }"));
}

/// Declares each index that is a bare name not in scope, to loop over its axis.
std::vector<Range> imply_loops(Context& context, WriteSite& site, const std::vector<Expr>& shape) {
  const syntax::Write& write = *site.write;
  std::vector<Range> ranges;
  std::optional<Span> first;
  for (std::size_t axis = 0; axis < std::min(shape.size(), write.target.operands.size()); ++axis) {
    const Term& index = write.target.operands[axis];
    if (index.kind != Term::Kind::kName || context.scopes.find(index.head.text) != nullptr)
      continue;
    if (context.depth + std::ssize(ranges) >= kMaxInlinedDepth)
      fail_too_deep(index.head, kMaxInlinedDepth);
    ranges.push_back({context.builder.fresh(index.head.text), integer(0), shape[axis]});
    context.scopes.declare(index.head, Role::kLoopVariable,
                           Expr::variable(ranges.back().variable, Type::kInt));
    site.implied_ranges.push_back(concat(index.head.text, " < ", print(shape[axis])));
    if (!first) first = index.head;
  }
  if (first && write.sign.text != "=") {
    fail(*first, concat("unknown name ", quoted(first->text)),
         concat("only '=' loops by itself; write ", added_form(site)));
  }
  return ranges;
}

void emit_term(Context& context, const syntax::Write& write, const Element& element, Expr value) {
  Tensor& tensor = *element.view.tensor;
  if (write.sign.text == "-=") {
    if (tensor.type == Type::kBool) {
      fail(write.sign, "a bool cannot be subtracted from", "on a bool, '+=' means 'or'");
    }
    value = -value;
  }
  refuse_extreme_of_bools(write, tensor.type);
  context.note_write(tensor, write.target.span);
  const bool assigns = write.sign.text == "=";
  context.builder.emit(Write{tensor.name, element.view.locate(element.indices), value, assigns,
                             assigns && tensor.updates ? Update::kSet : write.update});
}

void emit_write(Context& context, const syntax::Write& write) {
  const Span name = write.target.head;
  if (std::ranges::count(write.target.operands, Term::Kind::kWholeAxis, &Term::kind) == 0) {
    const Element element = lower_element(context, write.target);
    return emit_term(context, write, element,
                     lower_as(context, write.value, element.view.tensor->type,
                              concat("a value for ", quoted(name.text))));
  }
  const View slice = lower_view(context, write.target);
  const View array = lower_array_for(context, write.value, slice, write.target.span);
  emit_for_each(context.builder, slice.shape(), [&](const std::vector<Expr>& indices) {
    const Expr value = read_element(context, {array, indices}, write.value.span);
    emit_term(context, write, {slice, indices}, promote(value, slice.tensor->type));
  });
}

void refuse_mixed_writes(const syntax::Write& first, const syntax::Write& write) {
  if (first.update == write.update) return;
  fail(write.sign,
       concat(quoted(write.target.head.text), " takes one kind of write, and line ",
              first.sign.line, " uses ", quoted(first.sign.text)),
       "give each kind an 'acc' of its own, and combine them afterwards");
}

std::string rivals_in(const Doubt& doubt) {
  switch (doubt.kind) {
    case Doubt::Kind::kRepeated:
      return concat("several values of ", quoted(stem_of(doubt.variable)), " may write ");
    case Doubt::Kind::kTooManyWrites:
      return concat("more than ", kMaxRivalWrites, " statements would have to be told apart from ");
    case Doubt::Kind::kOtherBranch:
      return concat("in another iteration line ", doubt.line, " may also write ");
    default: return concat("line ", doubt.line, " may also write ");
  }
}

}  // namespace

void refuse_extreme_of_bools(const syntax::Write& write, Type type) {
  if (write.update == Update::kAdd || type != Type::kBool) return;
  fail(write.sign, concat(quoted(write.sign.text), " takes reals or ints"),
       "on a bool, '+=' means 'or'");
}

void lower_write(Context& context, const syntax::Write& write) {
  const Binding* binding = context.scopes.find(write.target.head.text);
  if (binding != nullptr && binding->role == Role::kVar) {
    lower_assignment(context, write);
    return;
  }
  const View view = writable_view(context, write);
  WriteSite site{.write = &write};
  context.scopes.open();
  const std::vector<Range> ranges = imply_loops(context, site, view.shape());
  Block nest = context.builder.capture([&] { emit_write(context, write); });
  context.scopes.close();
  context.builder.emit_loops(ranges, std::move(nest));
  std::vector<WriteSite>& sites = context.writes[view.tensor->name];
  if (!sites.empty()) refuse_mixed_writes(*sites.front().write, write);
  sites.push_back(std::move(site));
}

void check_assignments(const Context& context, Op& op) {
  const std::unordered_map<const Write*, Doubt> doubts = doubt_sole_writes(op);
  // A scan that reads back what it replaces would have to know which write is the last.
  const std::unordered_set<std::string> carried = carried_tensors(op.body);
  std::unordered_map<std::string, std::size_t> seen;
  visit_statements(op.body, [&](Stmt& stmt) {
    auto* write = std::get_if<Write>(&stmt.node);
    if (write == nullptr) return;
    const std::size_t number = seen[write->target]++;
    const auto found = doubts.find(write);
    if (found == doubts.end()) return;
    const Doubt& doubt = found->second;
    write->sole = false;
    if (write->update == Update::kSet && !carried.contains(write->target)) return;
    if (doubt.kind == Doubt::Kind::kOtherBranch && context.origin == Origin::kRecipe) return;
    // The writes that a var becomes are not the user's promises.
    if (!context.writes.contains(write->target)) return;
    const WriteSite& site = context.writes.at(write->target)[number];
    const Span target = site.write->target.span;
    fail(target,
         concat("'=' must be the only write of its element, but ", rivals_in(doubt),
                quoted(target.text)),
         concat("to add the values up, write ", added_form(site)));
  });
}

}  // namespace og::lang
