// Walking statements without a case for each kind.
#pragma once

#include <functional>
#include <string>
#include <unordered_set>
#include <vector>

#include "jit/ir/op.h"

namespace og {

using Names = std::unordered_set<std::string>;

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

/// The name that a let, an accumulator or a reduction declares, or that a write adds to. Null for
/// a loop and a branch.
const std::string* subject_of(const Stmt& stmt);

/// Removes the writes, at any depth, whose target `unwanted` picks.
void erase_writes(Block& block, const std::function<bool(const std::string&)>& unwanted);

/// Turns each read of one of these scalar accumulators into a use of the let that replaces it.
void read_as_variables(Block& block, const Names& accumulators);

/// Applies `transform` to every expression at any depth.
void transform_expressions(Block& block, const std::function<Expr(const Expr&)>& change);

/// Whether `expr` is a variable or a read, and so has a name.
inline bool is_place(const Expr& expr) {
  return expr.kind() == Expr::Kind::kVariable || expr.kind() == Expr::Kind::kRead;
}

inline bool gives_index(Reduction reduction) {
  return reduction == Reduction::kArgMax || reduction == Reduction::kArgMin;
}

/// Adds the name of each variable and tensor in `expr`.
void collect_names(const Expr& expr, Names& names);

/// Equal for blocks that are written the same, whatever their lines.
Digest digest_of(const Block& block);

void extend(Block& block, Block more);

}  // namespace og
