// Looking into statements without a case for each kind.
#pragma once

#include <vector>

#include "jit/ir/op.h"

namespace og {

/// What one statement holds, in the order of evaluation.
template <class ExprType, class BlockType>
struct Parts {
  std::vector<ExprType*> heads;  // Evaluated once, before the blocks.
  std::vector<BlockType*> blocks;
  std::vector<ExprType*> results;  // A reduction's filter and term, which see the blocks' names.
  bool repeats = false;            // The blocks and the results are inside a loop.
};

Parts<Expr, Block> parts_of(Stmt& stmt);
Parts<const Expr, const Block> parts_of(const Stmt& stmt);

/// Those of the statement itself, not of the statements inside it.
std::vector<Expr> expressions_of(const Stmt& stmt);

/// Calls `see` on each statement, before those inside it. The block may be const or not.
template <class AnyBlock, class See>
void visit_statements(AnyBlock&& block, const See& see) {
  for (auto& stmt : block) {
    see(stmt);
    for (auto* inner : parts_of(stmt).blocks) visit_statements(*inner, see);
  }
}

}  // namespace og
