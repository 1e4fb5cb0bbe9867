// Looking at every statement of a block, however deep.
#pragma once

#include "jit/ir/op.h"
#include "jit/support/overloaded.h"

namespace og {

/// Calls `see` on each statement, before those inside it. The block may be const or not.
template <class AnyBlock, class See>
void visit_statements(AnyBlock&& block, const See& see) {
  for (auto& stmt : block) {
    see(stmt);
    if (auto* loop = std::get_if<For>(&stmt.node)) {
      visit_statements(loop->body, see);
    } else if (auto* branch = std::get_if<If>(&stmt.node)) {
      visit_statements(branch->then_body, see);
      visit_statements(branch->else_body, see);
    } else if (auto* reduce = std::get_if<Reduce>(&stmt.node)) {
      visit_statements(reduce->filter.body, see);
      visit_statements(reduce->term.body, see);
    }
  }
}

/// Those of the statement itself, not of the statements inside it.
inline std::vector<Expr> expressions_of(const Stmt& stmt) {
  using Exprs = std::vector<Expr>;
  return match(
      stmt.node, [](const Let& let) { return Exprs{let.value}; },
      [](const Acc& acc) { return acc.shape; },
      [](const For& loop) {
        return Exprs{loop.range.begin, loop.range.end};
      },
      [](const If& branch) { return Exprs{branch.condition}; },
      [](const Write& write) {
        Exprs all = write.indices;
        all.push_back(write.value);
        return all;
      },
      [](const Reduce& reduce) {
        return Exprs{reduce.range.begin, reduce.range.end, reduce.filter.result,
                     reduce.term.result};
      });
}

}  // namespace og
