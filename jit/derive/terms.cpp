#include "jit/derive/terms.h"

#include <algorithm>

#include "jit/derive/rename.h"
#include "jit/derive/walk.h"
#include "jit/ir/statements.h"

namespace og {
namespace {

/// Nothing for a loop whose trips write different elements.
std::optional<Expr> digit_of(const Stmt& stmt, const std::vector<const Write*>& writes) {
  const Range* range = range_of(stmt);
  if (range == nullptr) return {};
  const Expr variable = Expr::variable(range->variable, Type::kInt);
  for (std::size_t axis = 0; axis < writes[0]->indices.size(); ++axis) {
    const auto is_its_index = [&](const Write* write) { return write->indices[axis] == variable; };
    if (std::ranges::all_of(writes, is_its_index)) return {};
  }
  const auto* scan = std::get_if<Scan>(&stmt.node);
  return scan != nullptr && scan->backwards ? integer(-1) - variable : variable;
}

void visit_terms_within(std::span<Stmt> statements, const std::string& target, const Rank& outside,
                        const std::function<void(Stmt&, const Rank&)>& see) {
  const std::size_t all = writes_to(target, statements).size();
  std::int64_t number = 0;
  for (Stmt& stmt : statements) {
    const std::vector<const Write*> writes = writes_to(target, {&stmt, 1});
    if (writes.empty()) continue;
    Rank rank = outside;
    if (writes.size() < all) rank.push_back(integer(number++));
    if (const std::optional<Expr> digit = digit_of(stmt, writes)) rank.push_back(*digit);
    if (std::holds_alternative<Write>(stmt.node)) {
      see(stmt, rank);
      continue;
    }
    for (Block* inner : parts_of(stmt).blocks) visit_terms_within(*inner, target, rank, see);
  }
}

}  // namespace

Expr digit_at(const Rank& rank, std::size_t level) {
  return level < rank.size() ? rank[level] : integer(0);
}

Expr has_digits(Expr condition, const Rank& rank, std::span<const std::string> tables,
                const std::vector<Expr>& indices) {
  for (std::size_t level = 0; level < tables.size(); ++level) {
    const Expr held = Expr::read(tables[level], Type::kInt, indices);
    condition = Expr::apply(Prim::kAnd,
                            {condition, Expr::apply(Prim::kEqual, {held, digit_at(rank, level)})});
  }
  return condition;
}

std::vector<const Write*> writes_to(const std::string& target, std::span<const Stmt> statements) {
  std::vector<const Write*> writes;
  visit_statements(statements, [&](const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    if (write != nullptr && write->target == target) writes.push_back(write);
  });
  return writes;
}

void visit_terms(std::span<Stmt> statements, const std::string& target,
                 const std::function<void(Stmt&, const Rank&)>& see) {
  visit_terms_within(statements, target, {}, see);
}

Writers::Writers(std::string target, const Block& block, NameSupply& names)
    : target_(std::move(target)), names_(&names) {
  const auto writes = [&](const Stmt& stmt) { return !writes_to(target_, {&stmt, 1}).empty(); };
  const auto first = std::ranges::find_if(block, writes);
  const auto end = std::find_if(block.rbegin(), block.rend(), writes).base();
  place_ = static_cast<std::size_t>(first - block.begin());
  line_ = first->line;
  // A copy must have its own of every accumulator that it adds to.
  auto begin = first;
  for (auto earlier = first; earlier != block.begin();) {
    const auto* acc = std::get_if<Acc>(&(--earlier)->node);
    if (acc != nullptr && acc->name != target_ && !writes_to(acc->name, {begin, end}).empty())
      begin = earlier;
  }
  std::copy_if(begin, end, std::back_inserter(statements_), [&](const Stmt& stmt) {
    const auto* acc = std::get_if<Acc>(&stmt.node);
    return acc == nullptr || acc->name != target_;
  });
  visit_terms(statements_, target_, [&](const Stmt& /*write*/, const Rank& rank) {
    digits_ = std::max(digits_, rank.size());
  });
}

Block Writers::again(Acc result, const std::string& stand_in,
                     const std::function<Block(const Write&, const Rank&)>& replacement) const {
  Block copy = statements_;
  visit_terms(copy, target_, [&](Stmt& stmt, const Rank& rank) {
    Block instead = replacement(std::get<Write>(stmt.node), rank);
    visit_statements(instead, [&](Stmt& added) { added.line = stmt.line; });
    if (!instead.empty()) stmt = std::move(instead.front());
  });
  transform_expressions(copy, [&](const Expr& node) {
    const bool reads_target = node.kind() == Expr::Kind::kRead && node.name() == target_;
    return reads_target ? Expr::read(stand_in, node.type(), node.operands()) : node;
  });
  copy = rename_locals(std::move(copy), *names_);
  copy.insert(copy.begin(), {std::move(result), line_});
  drop_outward_writes(copy);
  return copy;
}

}  // namespace og
