#include "jit/ir/proof/accesses.h"

#include "jit/ir/signature.h"
#include "jit/ir/statements.h"
#include "jit/support/overloaded.h"

namespace og {
namespace {

using Side = Bounds::Side;

Atom only_atom(const Polynomial& polynomial) { return polynomial.terms.begin()->first.front(); }

}  // namespace

Accesses::Accesses(const Op& op, const std::unordered_set<std::string>& tensors) {
  for (const std::string& tensor : tensors) accesses_[tensor];
  for (const SizeSource& source : size_sources(op))
    bounds_.add(only_atom(polynomial_of(Expr::variable(source.size, Type::kInt))), Side::kLower,
                {});
  gather(op.body, nullptr, 0);
}

IndexAlgebra::Loops Accesses::loops_around(const ElementAccess& access, std::size_t depth) const {
  IndexAlgebra::Loops loops;
  for (; depth + 1 < access.path.size(); ++depth) {
    const auto variable = variables_.find(access.path[depth].statement);
    if (variable != variables_.end()) loops.insert(variable->second);
  }
  return loops;
}

void Accesses::gather(const Block& block, const Expr* result, int line) {
  for (std::size_t number = 0; number < block.size(); ++number) {
    path_.push_back({&block[number], &block, number});
    gather(block[number]);
    path_.pop_back();
  }
  if (result == nullptr) return;
  path_.push_back({nullptr, &block, block.size()});
  gather(*result, line);
  path_.pop_back();
}

void Accesses::gather(const Stmt& stmt) {
  const auto parts = parts_of(stmt);
  for (const Expr* head : parts.heads) gather(*head, stmt.line);
  match(
      stmt.node, [&](const Let& let) { algebra_.declare_let(let.name, let.value); },
      [&](const Acc& acc) {
        algebra_.declare_opaque(acc.name, open_);
        declared_at_[acc.name] = path_.size() - 1;
      },
      [&](const Reduce& reduce) { algebra_.declare_opaque(reduce.name, open_); },
      [&](const Write& write) {
        note(true, Expr::read(write.target, write.value.type(), write.indices), stmt.line);
      },
      [](const auto& /*other*/) {});
  const Range* range = range_of(stmt);
  if (range != nullptr) open_loop(stmt, *range);
  for (std::size_t which = 0; which < parts.blocks.size(); ++which) {
    gather(*parts.blocks[which], parts.results.empty() ? nullptr : parts.results[which], stmt.line);
  }
  if (range != nullptr) open_.erase(variable_of(stmt));
}

void Accesses::gather(const Expr& root, int line) {
  visit(root, [&](const Expr& node) {
    if (node.kind() == Expr::Kind::kRead) note(false, node, line);
    if (node.type() != Type::kInt || !(node.is(Prim::kMax) || node.is(Prim::kMin))) return;
    bounds_.add_extreme(only_atom(polynomial_of(node)),
                        node.is(Prim::kMax) ? Side::kLower : Side::kUpper,
                        polynomial_of(node.operand(0)), polynomial_of(node.operand(1)));
  });
}

void Accesses::note(bool writes, const Expr& element, int line) {
  const auto list = accesses_.find(element.name());
  if (list == accesses_.end()) return;
  const auto outside = static_cast<std::ptrdiff_t>(declared_at_[element.name()]);
  ElementAccess access{writes, element, line, {}, {path_.begin() + outside, path_.end()}};
  for (const Expr& index : element.operands()) access.indices.push_back(polynomial_of(index));
  list->second.push_back(std::move(access));
}

void Accesses::open_loop(const Stmt& loop, const Range& range) {
  Polynomial first = polynomial_of(range.begin);
  Polynomial last = polynomial_of(range.end) - Polynomial::of(1);
  const Atom variable = algebra_.declare_loop(range.variable);
  bounds_.add(variable, Side::kLower, std::move(first));
  bounds_.add(variable, Side::kUpper, std::move(last));
  variables_.emplace(&loop, variable);
  names_.emplace(variable, range.variable);
  open_.insert(variable);
}

}  // namespace og
