// Running two nests as one kernel, so that they share their loads and their arithmetic.
//
//   a[i] = x[i] + 1 for i < N
//   b[j] = x[j] * 2 for j < N   =>   a[i] = x[i] + 1; b[i] = x[i] * 2 for i < N
#pragma once

#include <optional>

#include "jit/program/program.h"

namespace og {

/// Whether `later` has to wait for `earlier` to finish.
bool must_follow(const Nest& later, const Nest& earlier);

/// The stores of both, with the loops of `b` matched to those of `a` that have their extents. Where
/// there is a choice, it is the one that shares the most loads, and then the most arithmetic.
Nest fuse(const Nest& a, const Nest& b);

/// A tiled nest joins only another with the same rows, whose columns do not differ from its own.
bool can_fuse(const Nest& a, const Nest& b);

bool share_a_fold(const Nest& a, const Nest& b);

}  // namespace og
