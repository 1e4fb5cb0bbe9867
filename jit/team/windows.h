// Recognises the tables that a store reads through a window: each at its own position along the
// store's loops, give or take a few elements.
#pragma once

#include "jit/program/program.h"

namespace og {

/// One axis of a table is read at `loop + offset`, for offsets within `reach`.
struct WindowAxis {
  Value loop;  // Or zero, where the axis has one element.
  Interval reach;
};

/// Nothing unless every read of `table` has that form, with another owned loop for each axis.
std::optional<std::vector<WindowAxis>> window_of(const Store& store, const BufferRef& table);

}  // namespace og
