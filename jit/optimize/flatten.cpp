#include "jit/optimize/flatten.h"

#include <algorithm>

#include "jit/optimize/linear.h"
#include "jit/optimize/simplify.h"

namespace og {
namespace {

/// The address matters only where the mask holds, so an index that comes wholly from data may be
/// clamped, which keeps the address in 32 bits. One that moves with a loop keeps its stride
/// instead.
Value address_in_range(const Buffer& buffer, Values indices) {
  Value exact = address_of(buffer, indices);
  if (exact->bounds.fits_32_bits()) return exact;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const std::vector<Linear::Term> terms = Linear(indices[axis]).terms;
    const auto is_loop = [](const Linear::Term& term) { return term.value.is(Kind::kIndex); };
    if (std::any_of(terms.begin(), terms.end(), is_loop)) continue;
    indices[axis] =
        maximum(minimum(indices[axis], buffer.shape[axis] - int_value(1)), int_value(0));
  }
  const Value clamped = address_of(buffer, indices);
  return clamped->bounds.fits_32_bits() ? clamped : exact;
}

Value flatten_element(const Value& node) {
  if (!node.is(Kind::kElement)) return node;
  Values inside;
  for (std::size_t axis = 0; axis < node->operands.size(); ++axis) {
    inside.push_back(within(node[axis], node->buffer->shape[axis]));
  }
  return load(node->buffer, all_of(inside), address_in_range(*node->buffer, node->operands));
}

}  // namespace

Program flatten(Program program) {
  const auto flatten_elements = rewriter(flatten_element);
  for (Nest& nest : program.nests) {
    nest = map_values(std::move(nest), flatten_elements);
    for (Store& store : nest.stores)
      store.indices = {address_in_range(*store.buffer, store.indices)};
  }
  return program;
}

}  // namespace og
