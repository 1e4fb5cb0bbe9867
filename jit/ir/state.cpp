#include "jit/ir/state.h"

#include <algorithm>

#include "jit/ir/statements.h"
#include "jit/support/overloaded.h"

namespace og {
namespace {

using Names = std::unordered_set<std::string>;

Expr minus(const Expr& a, const Expr& b) { return b == integer(0) ? a : a - b; }

/// The names that stand for one value.
Names declared_scalars(const Block& body) {
  Names names;
  visit_statements(body, [&](const Stmt& stmt) {
    if (const Range* range = range_of(stmt)) names.insert(range->variable);
    match(
        stmt.node, [&](const Let& let) { names.insert(let.name); },
        [&](const Reduce& reduce) { names.insert(reduce.name); }, [](const auto& /*other*/) {});
  });
  return names;
}

}  // namespace

bool holds_scan(std::span<const Stmt> statements) {
  bool found = false;
  visit_statements(statements,
                   [&](const Stmt& stmt) { found |= std::holds_alternative<Scan>(stmt.node); });
  return found;
}

Names carried_by(const Stmt& stmt) {
  Names own;
  Names written;
  Names read;
  visit_statements(std::span(&stmt, 1), [&](const Stmt& inner) {
    if (const auto* acc = std::get_if<Acc>(&inner.node)) own.insert(acc->name);
    if (const auto* write = std::get_if<Write>(&inner.node)) written.insert(write->target);
    for (const Expr& root : expressions_of(inner)) {
      visit(root, [&](const Expr& node) {
        if (node.kind() == Expr::Kind::kRead) read.insert(node.name());
      });
    }
  });
  std::erase_if(
      written, [&](const std::string& name) { return own.contains(name) || !read.contains(name); });
  return written;
}

Names carried_tensors(const Block& body) {
  Names carried;
  if (!holds_scan(body)) return carried;
  visit_statements(body, [&](const Stmt& stmt) { carried.merge(carried_by(stmt)); });
  return carried;
}

Names open_accumulators(const Block& body) {
  const Names locals = declared_scalars(body);
  const auto is_unknown = [&](const Expr& node) {
    if (node.kind() != Expr::Kind::kVariable) return node.kind() == Expr::Kind::kRead;
    return node.type() == Type::kReal || locals.contains(node.name());
  };
  Names open;
  visit_statements(body, [&](const Stmt& stmt) {
    const auto* acc = std::get_if<Acc>(&stmt.node);
    if (acc == nullptr || acc->shape.empty()) return;
    visit(acc->shape.front(), [&](const Expr& node) {
      if (is_unknown(node)) open.insert(acc->name);
    });
  });
  return open;
}

Expr length_of(const Range& range) {
  return Expr::apply(Prim::kMax, {minus(range.end, range.begin), integer(0)});
}

Expr steps_before(const Range& range, bool backwards) {
  const Expr variable = Expr::variable(range.variable, Type::kInt);
  return backwards ? range.end - integer(1) - variable : minus(variable, range.begin);
}

}  // namespace og
