#include "jit/call/layout.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

#include "jit/support/text.h"

namespace og {
namespace {

using Int = std::int64_t;

Int times(Int a, Int b) {
  Int product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw std::overflow_error("tensor too large");
  return product;
}

Int plus(Int a, Int b) {
  Int sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw std::overflow_error("tensor too large");
  return sum;
}

bool is_empty(std::span<const Int> shape) { return std::ranges::find(shape, 0) != shape.end(); }

std::vector<std::size_t> all_axes(std::size_t rank) {
  std::vector<std::size_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// From the outermost axis to the innermost. One whose stride says nothing keeps its place.
std::vector<std::size_t> memory_order(const Layout& layout) {
  const auto moves = [&](std::size_t axis) {
    return layout.shape[axis] > 1 && layout.strides[axis] != 0;
  };
  std::vector<std::size_t> order = all_axes(layout.shape.size());
  if (is_empty(layout.shape)) return order;
  std::vector<std::size_t> sorted;
  std::ranges::copy_if(order, std::back_inserter(sorted), moves);
  std::ranges::stable_sort(sorted, std::greater{},
                           [&](std::size_t axis) { return std::abs(layout.strides[axis]); });
  auto next = sorted.begin();
  for (std::size_t& axis : order) {
    if (moves(axis)) axis = *next++;
  }
  return order;
}

Layout dense(DType dtype, std::vector<Int> shape, const std::vector<std::size_t>& order) {
  std::vector<Int> strides(shape.size());
  Int stride = 1;
  for (std::size_t place = order.size(); place-- > 0;) {
    strides[order[place]] = stride;
    stride = times(stride, std::max<Int>(shape[order[place]], 1));
  }
  return {dtype, std::move(shape), std::move(strides)};
}

}  // namespace

Int element_count(std::span<const Int> shape) {
  // Passing over the zeros makes an overflow independent of the order of the axes.
  Int count = 1;
  for (const Int extent : shape) count = times(count, std::max<Int>(extent, 1));
  return is_empty(shape) ? 0 : count;
}

Layout row_major(DType dtype, std::vector<Int> shape) {
  const std::vector<std::size_t> order = all_axes(shape.size());
  return dense(dtype, std::move(shape), order);
}

Layout ordered_like(DType dtype, std::vector<Int> shape, const Layout& model) {
  return dense(dtype, std::move(shape), memory_order(model));
}

Footprint footprint(const Layout& layout) {
  if (is_empty(layout.shape)) return {};
  Footprint touched{0, 1};
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const Int reach = times(layout.shape[axis] - 1, layout.strides[axis]);
    Int& side = reach < 0 ? touched.begin : touched.end;
    side = plus(side, reach);
  }
  times(plus(touched.end, times(touched.begin, -1)), size_in_bytes(layout.dtype));
  return touched;
}

bool may_overlap_itself(const Layout& layout) {
  if (is_empty(layout.shape)) return false;
  const std::vector<std::size_t> order = memory_order(layout);
  Int reach = 0;
  for (std::size_t place = order.size(); place-- > 0;) {
    const Int extent = layout.shape[order[place]];
    if (extent == 1) continue;
    const Int step = std::abs(layout.strides[order[place]]);
    if (step <= reach) return true;
    reach += (extent - 1) * step;
  }
  return false;
}

std::string show_shape(std::span<const Int> shape) { return concat('[', join(shape, ", "), ']'); }

bool stride_matters(const Layout& layout, std::size_t axis) {
  return layout.shape[axis] > 1 && std::ranges::count(layout.shape, 0) == 0;
}

}  // namespace og
