// An expression is a graph, and each side of a select is differentiated on its own. If a select
// that several sides share were differentiated in each, `f(f(f(x)))` of an `f` with a guard would
// double in size with every call. Such a part needs a name, but may not escape its guards.
#pragma once

#include <unordered_map>

#include "jit/derive/activity.h"
#include "jit/ir/expr.h"

namespace og {

/// The active parts of `root` that hold a select, and that lie both in and out of one of its
/// outermost guarded sides. With each comes the condition on which `root` evaluates it.
std::unordered_map<Expr, Expr> find_shared_selects(const Expr& root, Activity& activity);

}  // namespace og
