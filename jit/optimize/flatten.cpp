#include "jit/optimize/flatten.h"

#include "jit/optimize/simplify.h"

namespace og {
namespace {

Value flatten_element(const Value& node) {
  if (!node.is(Kind::kElement)) return node;
  Values inside;
  for (std::size_t axis = 0; axis < node->operands.size(); ++axis) {
    inside.push_back(within(node[axis], node->buffer->shape[axis]));
  }
  return load(node->buffer, all_of(inside), address_of(*node->buffer, node->operands));
}

}  // namespace

Program flatten(Program program) {
  const auto flatten_elements = rewriter(flatten_element);
  for (Nest& nest : program.nests) {
    nest = map_values(std::move(nest), flatten_elements);
    for (Store& store : nest.stores) store.indices = {address_of(*store.buffer, store.indices)};
  }
  return program;
}

}  // namespace og
