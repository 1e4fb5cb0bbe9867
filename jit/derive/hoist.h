// A reduction inside a loop that does not change it costs the op nothing, since the optimiser
// computes it once. Its reverse would run at every trip, each with another cotangent, and make a
// linear op's gradient quadratic. So the trips add their cotangents up in a proxy, and a copy of
// the reduction outside the loop is reversed once.
//
//                                       acc s_all; acc s_needed: bool
//                                       if s_needed { s_all += sum(x[k] for k < N) }
//   for i < N {                         for i < N {
//     let s = sum(x[k] for k < N)   =>    let s = sum(x[k] for k < N)  # Its proxy is s_all.
//     y[i] = x[i] / s                     y[i] = x[i] / s
//   }                                   }
//
// The value stays where it is, so no read escapes its guards.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "jit/derive/activity.h"
#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// The accumulator that takes a reduction's cotangent.
struct Proxy {
  std::string name;
  /// One for each loop between the two that does change the reduction. Its own indices follow.
  std::vector<Expr> indices;
  /// The bools that let the copy run, which the reverse sets wherever it adds a cotangent.
  std::string needed;
};

struct Hoisted {
  Block body;                                      // It means the same, since no copy runs.
  std::unordered_map<std::string, Proxy> proxies;  // By the name of the reduction.
};

/// `body` is that of `op`, as `activity` has seen it. The copies are added to `activity`.
/// The loops over `lags` (see proof/order.h) keep their ranges.
Hoisted hoist_reductions(const Op& op, Block body, const Names& lags, Activity& activity,
                         NameSupply& names);

}  // namespace og
