#include "jit/derive/updates.h"

#include <algorithm>

#include "jit/derive/last_writes.h"
#include "jit/derive/mirror_outputs.h"
#include "jit/derive/rename.h"
#include "jit/derive/signature.h"
#include "jit/derive/terms.h"
#include "jit/derive/walk.h"
#include "jit/ir/proof/order.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

bool is_plain(const Output& output, const Block& body) {
  const std::vector<const Write*> writes = writes_to(output.name, body);
  const auto are_all = [&](Update update) {
    return std::ranges::count(writes, update, &Write::update) == std::ssize(writes);
  };
  const auto writes_in_a_scan = [&](const Stmt& stmt) {
    return holds_scan({&stmt, 1}) && !writes_to(output.name, {&stmt, 1}).empty();
  };
  Names read;
  visit_statements(body, [&](const Stmt& stmt) {
    for (const Expr& root : expressions_of(stmt)) collect_names(root, read);
  });
  return (are_all(Update::kAdd) || are_all(Update::kSet)) && !output.is_index &&
         !read.contains(output.name) && std::ranges::none_of(body, writes_in_a_scan);
}

/// The accumulators that stand for an output.
struct Changes {
  const Output& output;
  std::string written;
  std::string touched;  // By anything but `+=`.
  bool has_sums = false;
  std::optional<Update> other;

  void take_writes(Block& block) {
    Block result;
    for (Stmt& stmt : block) {
      for (Block* inner : parts_of(stmt).blocks) take_writes(*inner);
      auto* write = std::get_if<Write>(&stmt.node);
      if (write != nullptr && write->target == output.name) {
        write->target = written;
        has_sums |= write->update == Update::kAdd;
        if (write->update != Update::kAdd) {
          other = write->update;
          result.push_back({Write{touched, write->indices, boolean(true)}, stmt.line});
        }
      }
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

  [[nodiscard]] Expr element(const std::vector<Expr>& at) const {
    const Expr old = Expr::read(output.like.value_or(""), output.type, at);
    Expr change = Expr::read(written, output.type, at);
    Expr untouched = old;
    if (has_sums)
      untouched = Expr::apply(output.type == Type::kBool ? Prim::kOr : Prim::kAdd, {old, change});
    if (!other) return untouched;
    if (other != Update::kSet)
      change = Expr::apply(other == Update::kMax ? Prim::kMax : Prim::kMin, {old, change});
    return select(Expr::read(touched, Type::kBool, at), change, untouched);
  }
};

/// Leaves the output one `=`, at the end, of every element.
void spell_out(const Output& output, Block& body, NameSupply& names) {
  const int line = body.empty() ? 0 : body.front().line;
  Changes changes{output, names.fresh(output.name), names.fresh(output.name)};
  changes.take_writes(body);
  transform_expressions(body, [&](const Expr& node) {
    const bool reads_it = node.kind() == Expr::Kind::kRead && node.name() == output.name;
    return reads_it ? changes.element(node.operands()) : node;
  });
  body.insert(body.begin(), {{Acc{changes.written, output.type, output.shape}, line},
                             {Acc{changes.touched, Type::kBool, output.shape}, line}});
  std::vector<Range> ranges;
  std::vector<Expr> at;
  for (const Expr& size : output.shape) {
    ranges.push_back({names.fresh("n"), integer(0), size});
    at.push_back(Expr::variable(ranges.back().variable, Type::kInt));
  }
  const Write last{output.name, at, changes.element(at), true, Update::kSet};
  extend(body, in_loops(ranges, {{last, line}}, line));
}

/// A tensor with an `=` that another write may meet.
std::optional<Acc> find_unsettled(const Op& op) {
  std::vector<Acc> targets;
  for (const Output& output : op.outputs)
    targets.push_back({output.name, output.type, output.shape});
  for (const Stmt& stmt : op.body) {
    if (const auto* acc = std::get_if<Acc>(&stmt.node)) targets.push_back(*acc);
  }
  Names doubted;
  visit_statements(op.body, [&](const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    if (write != nullptr && write->update == Update::kSet && !write->sole)
      doubted.insert(write->target);
  });
  const auto found =
      std::ranges::find_if(targets, [&](const Acc& each) { return doubted.contains(each.name); });
  return found != targets.end() ? std::optional(*found) : std::nullopt;
}

/// Turns the `=` of each tensor that `chosen` picks into terms, now that each is the last.
template <class Chosen>
void add_instead(Block& body, const Chosen& chosen) {
  visit_statements(body, [&](Stmt& stmt) {
    auto* write = std::get_if<Write>(&stmt.node);
    if (write != nullptr && write->update == Update::kSet && chosen(write->target))
      write->update = Update::kAdd;
  });
}

void settle_order(Op& op, NameSupply& names) {
  if (!find_unsettled(op)) return;
  // A search runs before the statements that it copies, when no output is complete.
  op.body = mirror_outputs(std::move(op.body), op.outputs, names);
  while (const std::optional<Acc> target = find_unsettled(op)) {
    op.body = keep_last_writes(std::move(op.body), *target, names);
    if (std::ranges::count(op.outputs, target->name, &Output::name) == 0) {
      add_instead(op.body, [&](const std::string& name) { return name == target->name; });
      continue;
    }
    visit_terms(op.body, target->name,
                [](Stmt& stmt, const Rank& /*rank*/) { std::get<Write>(stmt.node).sole = true; });
  }
  if (const auto hazard = holds_scan(op.body) ? prove_order(op).hazard : std::nullopt) {
    throw ArgumentError(
        concat(op.name, ", line ", hazard->read_line,
               ": the last '=' of an element cannot be found while that needs '",
               stem_of(hazard->read.name()),
               "', which the same loop writes; write that in a loop of its own first"));
  }
}

Op settled(Op op, bool keeps_plain_ones) {
  if (std::ranges::none_of(op.outputs, &Output::updates)) return op;
  NameSupply names = supply_avoiding(signature_names(op));
  op.body = rename_locals(std::move(op.body), names);
  for (const Output& output : op.outputs) {
    if (output.updates && !(keeps_plain_ones && is_plain(output, op.body)))
      spell_out(output, op.body, names);
  }
  settle_order(op, names);
  add_instead(op.body, [&](const std::string& name) {
    return !keeps_plain_ones || std::ranges::count(op.outputs, name, &Output::name) == 0;
  });
  for (Output& output : op.outputs) output.updates &= keeps_plain_ones;
  return op;
}

}  // namespace

Op without_updates(const Op& op) { return settled(op, false); }

Op with_plain_updates(const Op& op) { return settled(op, true); }

}  // namespace og
