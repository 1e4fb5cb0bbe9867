// The one statement of a Program: a write, with the parallel loops around it.
#pragma once

#include "jit/value/value.h"

namespace og {

/// For each point of three kinds of loops, gives `value` to an element of `buffer` if the guard
/// holds.
struct Store {
  BufferRef buffer;
  /// The indices, always in range where the guard holds. After flatten(), one: the address.
  Values indices;
  Value value;
  Value guard = constant(true);
  /// The element determines these variables, so points that differ in one never meet.
  Values owned;
  /// Points that differ only in these may meet, and each adds for itself. The element of this
  /// store need not depend on them, if that of another in its nest does.
  Values scattered;
  /// The element and the guard do not depend on these: the values are combined first.
  Values folded;
  Combine combine = Combine::kAdd;
  /// It adds to what the buffer holds. Otherwise it replaces that, and has nothing scattered. The
  /// first store of most buffers covers them so.
  bool accumulates = false;

  /// Owned, scattered and folded, in that order.
  [[nodiscard]] Values loops() const;
  /// The value, folded over `folded`.
  [[nodiscard]] Value total() const;
};

}  // namespace og
