// Which active names have a slope with respect to which. Statements in order tell that too, except
// in a scan, where a write further down feeds a read further up.
//
//   scan t < T { h[t + 1] = sqrt(g[t]); g[t + 1] = 2 * x[t] }   =>   x -> g, and steeply g -> h
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "jit/derive/activity.h"
#include "jit/derive/walk.h"

namespace og {

/// Which way duals travel: tangents with the values, cotangents against them.
enum class Flow : std::uint8_t { kForward, kReverse };

class SlopeGraph {
 public:
  SlopeGraph(std::span<const Stmt> statements, Activity& activity, Flow flow);

  /// Those that a dual of one of `sources` gets to, in one link or more.
  [[nodiscard]] Names reached_from(const Names& sources) const;
  /// Whether the dual of `name` may, on its way, meet a slope that is infinite at a finite point.
  [[nodiscard]] bool meets_singularity(const std::string& name) const;

 private:
  void link(const Expr& value, const std::string& subject, Activity& activity, Flow flow);

  std::unordered_map<std::string, Names> onward_;
  Names steep_;  // Those with such a slope on a link that leaves them.
};

}  // namespace og
