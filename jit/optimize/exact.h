// The arithmetic that no pass may round differently. Whatever feeds a jump is evaluated as written,
// so that an op and its derivatives pick the same cell.
#pragma once

#include <unordered_set>

#include "jit/optimize/program.h"

namespace og {

using ValueSet = std::unordered_set<Value>;

ValueSet must_be_exact(const Program& program);

}  // namespace og
