// The order of the elements in a tile that tensor cores read. A warp reads the same columns of
// eight rows at once, and in rows of 128 bytes those would all lie in the same banks. Padding the
// rows would part them too, but slows the asynchronous copies that fill the tile.
//
// So each row exchanges its runs of 8 elements by an XOR with a number of its own:
//
//   row 0:  0 1 2 3 4 5 6 7
//   row 1:  2 3 0 1 6 7 4 5
//   row 2:  6 7 4 5 2 3 0 1
//
// The numbers are a Gray code, which also parts the four even rows and the four neighbouring ones
// that a warp reads of f32. og_staged, in templates/kernels/tiles.cuh, reads in this order.
#pragma once

#include "jit/value/value.h"

namespace og {

/// Where a vector lies in its row of `tile`, counted in vectors. Each has `lanes` elements, up
/// to 8.
Value swizzled(const Buffer& tile, const Value& row, const Value& vector, std::int64_t lanes);

}  // namespace og
