#include "jit/ir/statements.h"

namespace og {
namespace {

template <class Result, class Statement>
Result find_parts(Statement& stmt) {
  Result parts;
  if (auto* let = std::get_if<Let>(&stmt.node)) {
    parts.heads = {&let->value};
  } else if (auto* acc = std::get_if<Acc>(&stmt.node)) {
    for (auto& size : acc->shape) parts.heads.push_back(&size);
  } else if (auto* write = std::get_if<Write>(&stmt.node)) {
    for (auto& index : write->indices) parts.heads.push_back(&index);
    parts.heads.push_back(&write->value);
  } else if (auto* branch = std::get_if<If>(&stmt.node)) {
    parts.heads = {&branch->condition};
    parts.blocks = {&branch->then_body, &branch->else_body};
  } else if (auto* loop = std::get_if<For>(&stmt.node)) {
    parts.heads = {&loop->range.begin, &loop->range.end};
    parts.blocks = {&loop->body};
    parts.repeats = true;
  } else if (auto* scan = std::get_if<Scan>(&stmt.node)) {
    parts.heads = {&scan->range.begin, &scan->range.end};
    parts.blocks = {&scan->body};
    parts.results = {&scan->stop};
    parts.repeats = true;
  } else {
    auto& reduce = std::get<Reduce>(stmt.node);
    parts.heads = {&reduce.range.begin, &reduce.range.end};
    parts.blocks = {&reduce.filter.body, &reduce.term.body};
    parts.results = {&reduce.filter.result, &reduce.term.result};
    parts.repeats = true;
  }
  return parts;
}

}  // namespace

Parts<Expr, Block> parts_of(Stmt& stmt) { return find_parts<Parts<Expr, Block>>(stmt); }

Parts<const Expr, const Block> parts_of(const Stmt& stmt) {
  return find_parts<Parts<const Expr, const Block>>(stmt);
}

const Range* range_of(const Stmt& stmt) {
  if (const auto* loop = std::get_if<For>(&stmt.node)) return &loop->range;
  if (const auto* scan = std::get_if<Scan>(&stmt.node)) return &scan->range;
  const auto* reduce = std::get_if<Reduce>(&stmt.node);
  return reduce != nullptr ? &reduce->range : nullptr;
}

std::map<std::string, Update> extreme_targets(std::span<const Stmt> statements) {
  std::map<std::string, Update> targets;
  visit_statements(statements, [&](const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    if (write != nullptr && (write->update == Update::kMax || write->update == Update::kMin))
      targets.emplace(write->target, write->update);
  });
  return targets;
}

std::vector<Expr> expressions_of(const Stmt& stmt) {
  const auto parts = parts_of(stmt);
  std::vector<Expr> all;
  for (const Expr* head : parts.heads) all.push_back(*head);
  for (const Expr* result : parts.results) all.push_back(*result);
  return all;
}

}  // namespace og
