#include "jit/derive/activity.h"

#include "jit/ir/primitives.h"
#include "jit/support/overloaded.h"

namespace og {

bool Activity::of(const Expr& expr) {
  if (expr.type() != Type::kReal) return false;
  if (expr.kind() != Expr::Kind::kApply) return is_place(expr) && of(expr.name());
  if (const auto known = applications_.find(expr); known != applications_.end()) {
    return known->second;
  }
  const bool active = of_application(expr);
  applications_.emplace(expr, active);
  return active;
}

bool Activity::of_application(const Expr& expr) {
  if (expr.is(Prim::kSelect)) return of(expr.operand(1)) || of(expr.operand(2));
  const Primitive& row = primitive(expr.prim());
  return (row.by_first != nullptr && of(expr.operands().front())) ||
         (row.by_second != nullptr && of(expr.operands().back()));
}

void Activity::analyze(const Block& block) {
  for (const Stmt& stmt : block) analyze(stmt);
}

void Activity::analyze(const Stmt& stmt) {
  std::size_t known = names_.size();
  for (const Block* inner : parts_of(stmt).blocks) analyze(*inner);
  // Only in a scan does a write feed a read above it, which may have been taken for inactive.
  const auto* scan = std::get_if<Scan>(&stmt.node);
  while (scan != nullptr && known != names_.size()) {
    known = names_.size();
    std::erase_if(applications_, [](const auto& entry) { return !entry.second; });
    analyze(scan->body);
  }
  const bool active = match(
      stmt.node, [&](const Let& let) { return of(let.value); },
      [&](const Write& write) { return of(write.value); },
      [&](const Reduce& reduce) {
        return !gives_index(reduce.reduction) && of(reduce.term.result);
      },
      [](const auto& /*other*/) { return false; });
  if (active) names_.insert(*subject_of(stmt));
}

}  // namespace og
