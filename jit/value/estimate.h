// Numbers for Values, to decide by: how large a size is, and how long a loop typically is.
#pragma once

#include <span>

#include "jit/value/value.h"

namespace og {

/// The value of a static int, given each open size.
std::int64_t evaluate_size(const Value& size, std::span<const std::int64_t> open_sizes);

/// A static int at the sizes being compiled for, and a guess at any other.
double typical(const Value& value);

/// The typical number of points in a nest of loops.
double typical_count(const Values& variables);

}  // namespace og
