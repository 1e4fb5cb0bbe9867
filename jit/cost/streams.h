// Stride analysis: how the address of each load and store changes along each axis.
//
//   x[i, j - 1], x[i, j + 1]   one stream, with strides W and 1, and a halo of 2 along j
//   table[at[k], f]            stride 1 along f, and random along k
//   image[int(grid[p, q])]     about stride 1 along q, since a grid is taken to be smooth
//
// The strides of an affine address are exact. The others are guesses from the form of the index.
#pragma once

#include "jit/cost/profile.h"

namespace og {

struct MemoryAccess {
  BufferRef buffer;
  Stream::Direction direction;
  Usage usage;
  Value address;
  Value mask;
};

AxisSet axes_of(const Kernel& kernel, const Values& variables);

/// Those along which the stream steps from one short record to the next.
AxisSet interleaved_axes(const Stream& stream);

std::vector<Stream> group_into_streams(const Kernel& kernel,
                                       const std::vector<MemoryAccess>& accesses);

}  // namespace og
