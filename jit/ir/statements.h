// Looking into statements without a case for each kind.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// What one statement holds, in the order of evaluation.
template <class ExprType, class BlockType>
struct Parts {
  std::vector<ExprType*> heads;  // Evaluated once, before the blocks.
  std::vector<BlockType*> blocks;
  /// One after each block, whose names it sees: a reduction's filter and term, or a scan's stop.
  std::vector<ExprType*> results;
  bool repeats = false;  // The blocks and the results are inside a loop.
};

Parts<Expr, Block> parts_of(Stmt& stmt);
Parts<const Expr, const Block> parts_of(const Stmt& stmt);

/// Of a loop, a scan or a reduction. Null for any other statement.
const Range* range_of(const Stmt& stmt);

/// Those of the statement itself, not of the statements inside it.
std::vector<Expr> expressions_of(const Stmt& stmt);

/// The targets of `max=` and `min=`.
std::map<std::string, Update> extreme_targets(std::span<const Stmt> statements);

/// Calls `see` on each statement, before those inside it. The block may be const or not.
template <class AnyBlock, class See>
void visit_statements(AnyBlock&& block, const See& see) {
  for (auto& stmt : block) {
    see(stmt);
    for (auto* inner : parts_of(stmt).blocks) visit_statements(*inner, see);
  }
}

}  // namespace og
