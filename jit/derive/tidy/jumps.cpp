#include "jit/derive/tidy/jumps.h"

#include <algorithm>

#include "jit/ir/primitives.h"

namespace og {
namespace {

void mark(const Expr& expr, JumpInputs& found) {
  if (!found.expressions.insert(expr).second) return;
  if (is_place(expr)) found.names.insert(expr.name());
  for (const Expr& operand : expr.operands()) mark(operand, found);
}

void search(const Expr& expr, bool feeds_jump, JumpInputs& found) {
  if (feeds_jump) {
    mark(expr, found);
    return;
  }
  visit(expr, [&](const Expr& node) {
    if (node.kind() == Expr::Kind::kApply && primitive(node.prim()).jumps) mark(node, found);
  });
}

void search(const Block& block, JumpInputs& found);

/// A jump may read what a statement below it wrote in an earlier step.
void search(const Scan& scan, JumpInputs& found) {
  search(scan.stop, false, found);
  std::size_t known = 0;
  do {
    known = found.names.size();
    search(scan.body, found);
  } while (known != found.names.size());
  for (const Expr& bound : {scan.range.begin, scan.range.end}) search(bound, false, found);
}

void search(const Block& block, JumpInputs& found) {
  std::for_each(block.rbegin(), block.rend(), [&](const Stmt& stmt) {
    if (const auto* scan = std::get_if<Scan>(&stmt.node)) {
      search(*scan, found);
      return;
    }
    const std::string* subject = subject_of(stmt);
    const bool feeds_jump = subject != nullptr && found.names.contains(*subject);
    const auto parts = parts_of(stmt);
    // A reduction chooses among its terms, which is a jump too.
    for (const Expr* result : parts.results) mark(*result, found);
    for (const Block* inner : parts.blocks) search(*inner, found);
    for (const Expr* head : parts.heads) search(*head, feeds_jump, found);
  });
}

}  // namespace

JumpInputs find_jump_inputs(const Block& body) {
  JumpInputs found;
  search(body, found);
  return found;
}

}  // namespace og
