// How much memory a tensor takes, to decide by.
#pragma once

#include "jit/value/estimate.h"

namespace og {

/// At the sizes being compiled for. An axis that is broadcast counts once.
inline double bytes_in(const Buffer& buffer) {
  double bytes = size_in_bytes(buffer.dtype);
  for (std::size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    if (int_constant(buffer.strides[axis]) != 0) bytes *= typical(buffer.shape[axis]);
  }
  return bytes;
}

}  // namespace og
