// Facts about a tensor's shape and strides.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "jit/call/call.h"

namespace og {

/// Throws std::overflow_error if the product does not fit, which bind_call rules out.
std::int64_t element_count(std::span<const std::int64_t> shape);

/// Without gaps, and with the last axis contiguous.
Layout row_major(DType dtype, std::vector<std::int64_t> shape);

/// Without gaps, and with the axes in the memory order of `model`, which has the same rank.
Layout ordered_like(DType dtype, std::vector<std::int64_t> shape, const Layout& model);

/// The offsets from element 0, in elements, that a tensor touches. Both are 0 if it is empty.
struct Footprint {
  std::int64_t begin = 0;  // Below 0 with a negative stride.
  std::int64_t end = 0;
};
/// Throws std::overflow_error if its length in bytes does not fit, which bind_call rules out.
Footprint footprint(const Layout& layout);

/// False only if no two elements share an address.
bool may_overlap_itself(const Layout& layout);

/// "[2, 3]".
std::string show_shape(std::span<const std::int64_t> shape);

/// Not if the axis has one element, or the tensor none.
bool stride_matters(const Layout& layout, std::size_t axis);

}  // namespace og
