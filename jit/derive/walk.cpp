#include "jit/derive/walk.h"

#include <algorithm>
#include <iterator>

#include "jit/support/overloaded.h"

namespace og {
namespace {

/// What a statement holds beside its subject and its parts.
void add_details(Digest& digest, const Stmt& stmt) {
  match(
      stmt.node, [&](const Acc& acc) { digest.add(name_of(acc.type)); },
      [&](const For& loop) { digest.add(loop.range.variable); },
      [&](const Scan& scan) {
        digest.add(scan.range.variable).add(static_cast<std::uint64_t>(scan.backwards));
      },
      [&](const Write& write) {
        digest.add(static_cast<std::uint64_t>(write.sole))
            .add(static_cast<std::uint64_t>(write.update));
      },
      [&](const Reduce& reduce) {
        digest.add(static_cast<std::uint64_t>(reduce.reduction)).add(reduce.range.variable);
      },
      [](const auto& /*other*/) {});
}

}  // namespace

const std::string* subject_of(const Stmt& stmt) {
  using Name = const std::string*;
  return match(
      stmt.node, [](const For& /*loop*/) -> Name { return nullptr; },
      [](const Scan& /*scan*/) -> Name { return nullptr; },
      [](const If& /*branch*/) -> Name { return nullptr; },
      [](const Write& write) -> Name { return &write.target; },
      [](const auto& declaration) -> Name { return &declaration.name; });
}

void erase_writes(Block& block, const std::function<bool(const std::string&)>& unwanted) {
  for (Stmt& stmt : block) {
    for (Block* inner : parts_of(stmt).blocks) erase_writes(*inner, unwanted);
  }
  std::erase_if(block, [&](const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    return write != nullptr && unwanted(write->target);
  });
}

void drop_outward_writes(Block& block) {
  Names own;
  visit_statements(block, [&](const Stmt& stmt) {
    if (const auto* acc = std::get_if<Acc>(&stmt.node)) own.insert(acc->name);
  });
  erase_writes(block, [&](const std::string& target) { return !own.contains(target); });
}

void read_as_variables(Block& block, const Names& accumulators) {
  if (accumulators.empty()) return;
  transform_expressions(block, [&](const Expr& node) {
    const bool chosen = node.kind() == Expr::Kind::kRead && accumulators.contains(node.name());
    return chosen ? Expr::variable(node.name(), node.type()) : node;
  });
}

void transform_expressions(Block& block, const std::function<Expr(const Expr&)>& change) {
  visit_statements(block, [&](Stmt& stmt) {
    const auto parts = parts_of(stmt);
    for (Expr* head : parts.heads) *head = transform(*head, change);
    for (Expr* result : parts.results) *result = transform(*result, change);
  });
}

Expr both(const Expr& a, const Expr& b) {
  if (a == boolean(true)) return b;
  return b == boolean(true) ? a : Expr::apply(Prim::kAnd, {a, b});
}

void collect_names(const Expr& expr, Names& names) {
  visit(expr, [&](const Expr& node) {
    if (is_place(node)) names.insert(node.name());
  });
}

Digest digest_of(const Block& block) {
  Digest digest;
  for (const Stmt& stmt : block) {
    digest.add(stmt.node.index());
    if (const std::string* subject = subject_of(stmt)) digest.add(*subject);
    add_details(digest, stmt);
    const auto parts = parts_of(stmt);
    for (const Expr* head : parts.heads) digest.add(head->digest());
    for (const Block* inner : parts.blocks) digest.add(digest_of(*inner));
    for (const Expr* result : parts.results) digest.add(result->digest());
  }
  return digest;
}

Block in_loops(const std::vector<Range>& ranges, Block body, int line) {
  std::for_each(ranges.rbegin(), ranges.rend(), [&](const Range& range) {
    For loop{range, std::move(body)};
    body = {{std::move(loop), line}};
  });
  return body;
}

void extend(Block& block, Block more) {
  block.insert(block.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
}

}  // namespace og
