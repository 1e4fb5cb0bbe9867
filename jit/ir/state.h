// The tensors that hold the state of a scan, which a transformation must handle with more care.
#pragma once

#include <span>
#include <string>
#include <unordered_set>

#include "jit/ir/op.h"

namespace og {

bool holds_scan(std::span<const Stmt> statements);

inline bool may_stop(const Scan& scan) { return scan.stop != boolean(false); }

/// The tensors that `stmt` both reads and writes, but does not declare.
std::unordered_set<std::string> carried_by(const Stmt& stmt);

/// The tensors that one statement of their declaring block both reads and writes. `body` is an
/// op's.
std::unordered_set<std::string> carried_tensors(const Block& body);

/// The accumulators whose first axis has a length that the sizes and the int attributes do not
/// decide. `body` is an op's.
std::unordered_set<std::string> open_accumulators(const Block& body);

/// The number of ints in a range.
Expr length_of(const Range& range);

/// How many steps a scan over `range` has run before the one at hand.
Expr steps_before(const Range& range, bool backwards);

}  // namespace og
