// The core form as source text, which is how a user sees a derivative and a developer sees a pass.
#pragma once

#include <string>

#include "jit/ir/op.h"

namespace og {

/// Source that compiles to an op with the same signature and meaning. Its length is in proportion
/// to the number of distinct nodes, however much they are shared.
std::string print(const Op& given);

/// One line, such as `C // G`, which is cut short with `...` past `longest` bytes. `op` has the
/// options of its choices.
std::string print(const Expr& expr, const Op& op = {}, std::size_t longest = 1000);

}  // namespace og
