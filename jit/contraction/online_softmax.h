// A sum of exp(s - z), where z needs the largest s, would take one sweep for that and one for
// itself. Shifted by the largest s instead, it is proportional to exp(-top). One sweep can then use
// the largest so far, and scale what it has added up whenever that grows.
//
//   sum(exp(s(j) - z) * v[j] for j)   =>   exp(top - z) * sum(exp(s(j) - top) * v[j] for j)
//
// Where `top` is not finite the shift stays z, so the value means what it did. These are the only
// folds for each row that a tiled nest has inside another fold.
#pragma once

#include "jit/program/tiling.h"

namespace og {

/// Takes a value that was arranged with its inner rows. Nothing unless it has some, and all of them
/// can be found in the sweep that needs them.
std::optional<Value> with_online_softmax(const Value& value, const TileAxes& axes);

/// If `value` is such a shift, the maximum that stands for it during the sweep.
std::optional<Value> maximum_behind(const Value& value);

}  // namespace og
