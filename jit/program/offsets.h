// An input that is declared as `offsets of E`. A kernel checks it before anything reads it. If it
// breaks its promise, the call is a range error and every element reads as 0. So whatever the data,
// the segments that the other kernels see lie in order, within 0 to E.
#pragma once

#include "jit/value/value.h"

namespace og {

struct Offsets {
  BufferRef tensor;
  Value limit;
  std::int64_t base;  // Where the caller starts counting.
  BufferRef corrupt;  // A bool, which holds what `check_all` gave.

  /// An element, counted from 0.
  [[nodiscard]] Value at(const Values& indices) const;
  /// Reports a range error at `site` for each bad element, and says whether there was one.
  [[nodiscard]] Value check_all(int site) const;
};

}  // namespace og
