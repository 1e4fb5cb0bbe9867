// Editing statements without a case for each kind.
#pragma once

#include <functional>
#include <string>
#include <unordered_set>
#include <vector>

#include "jit/ir/statements.h"

namespace og {

using Names = std::unordered_set<std::string>;

/// The name that a let, an accumulator or a reduction declares, or that a write adds to. Null for
/// a loop, a scan and a branch.
const std::string* subject_of(const Stmt& stmt);

/// Removes the writes, at any depth, whose target `unwanted` picks.
void erase_writes(Block& block, const std::function<bool(const std::string&)>& unwanted);

/// Leaves only the writes to the accumulators that `block` declares.
void drop_outward_writes(Block& block);

/// Turns each read of one of these scalar accumulators into a use of the let that replaces it.
void read_as_variables(Block& block, const Names& accumulators);

/// Applies `transform` to every expression at any depth.
void transform_expressions(Block& block, const std::function<Expr(const Expr&)>& change);

/// Whether `expr` is a variable or a read, and so has a name.
inline bool is_place(const Expr& expr) {
  return expr.kind() == Expr::Kind::kVariable || expr.kind() == Expr::Kind::kRead;
}

/// `a and b`, without an operand that is plainly true.
Expr both(const Expr& a, const Expr& b);

/// Adds the name of each variable and tensor in `expr`.
void collect_names(const Expr& expr, Names& names);

/// Equal for blocks that are written the same, whatever their lines.
Digest digest_of(const Block& block);

/// `body` inside a `for` over each range, the first outermost.
Block in_loops(const std::vector<Range>& ranges, Block body, int line);

void extend(Block& block, Block more);

}  // namespace og
