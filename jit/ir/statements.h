// Looking at every statement of a block, however deep.
#pragma once

#include "jit/ir/op.h"

namespace og {

/// Calls `see` on each statement, before those inside it.
template <class See>
void visit_statements(const Block& block, const See& see) {
  for (const Stmt& stmt : block) {
    see(stmt);
    if (const auto* loop = std::get_if<For>(&stmt.node)) {
      visit_statements(loop->body, see);
    } else if (const auto* branch = std::get_if<If>(&stmt.node)) {
      visit_statements(branch->then_body, see);
      visit_statements(branch->else_body, see);
    } else if (const auto* reduce = std::get_if<Reduce>(&stmt.node)) {
      visit_statements(reduce->filter.body, see);
      visit_statements(reduce->term.body, see);
    }
  }
}

}  // namespace og
