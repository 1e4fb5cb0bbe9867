// Which loops inside a step are worth sharing among threads or lanes.
#pragma once

#include "jit/program/recurrence.h"
#include "jit/team/policy.h"

namespace og {

class SharedLoops {
 public:
  SharedLoops(const Body& body, const TeamPolicy& policy);

  [[nodiscard]] bool has(const Value& loop) const;
  /// The most points that any one store of a step can share out.
  [[nodiscard]] double width() const { return width_; }

 private:
  double shortest_;
  /// The extents of loops whose points read each other's state, as the lags of a filter do.
  Values crossed_;
  double width_ = 1;
};

/// The variables of the folds in its values, in a fixed order.
Values fold_variables(const Store& store);

}  // namespace og
