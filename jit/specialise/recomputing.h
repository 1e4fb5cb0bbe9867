// What it costs to compute a value again at each use, where storing it is the other way.
#pragma once

#include "jit/value/estimate.h"

namespace og {

/// Up to this size an array's loops tend to be unrolled, and its reads then share their work.
constexpr double kUnrolledArray = 16;
/// Each read repeats the formula, so the work would multiply along a chain of arrays. Beside this
/// many operations for an element, storing it costs little.
constexpr double kCostlyElement = 200;
/// An element that takes fewer is computed in about the time of a load.
constexpr double kCheapElement = 16;

/// How many operations differ from one point of the loops `at` to the next.
inline double operations_along(const Value& value, const Values& at) {
  const Values free = value.variables();
  double operations = 0;
  visit({value}, [&](const Value& node) {
    if (!node.depends_on_any(at)) return;
    Values folded = node.variables();
    std::erase_if(folded, [&](const Value& variable) { return contains(free, variable); });
    operations += typical_count(folded);
  });
  return operations;
}

/// Whether a value is better stored than computed this many times, on any machine.
inline bool is_worth_storing(double operations, double times) {
  return operations > kCheapElement && operations * (times - 1) > kCostlyElement;
}

}  // namespace og
